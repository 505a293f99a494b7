import numpy as np
import polars as pl
import pytest

from radiotread.core.errors import RadiotreadError
from radiotread.formats import read

MS = 1_711_360_801_000  # 25 March 2024, 10:00:01 UTC


def time_ms(*written, header="time", **options):
    return read(pl.DataFrame({header: written, "ap1": -50}), **options).time_ms.tolist()


@pytest.mark.parametrize(
    "written",
    [
        *(MS // 1000, MS, MS * 1000, MS * 10**6, "1711360801,0", "20240325100001", "20240325100001000"),
        *("2024-03-25 10:00:01", "2024-03-25T12:00:01+02:00", "2024/03/25 10:00:01", "25/03/2024 10:00:01"),
        *("3/25/2024 10:00:01 AM", "25.03.2024 10:00:01", "25 Mar 2024 10:00:01", "Mon, 25 Mar 2024 10:00:01 GMT"),
    ],
)
def test_spellings(written):
    assert time_ms(written) == [MS]


def test_units_from_the_header_or_the_option():
    assert time_ms(1.5, header="Time (s)") == time_ms(1500, header="time_ms") == [1500]
    assert time_ms(1.5, time_format="s") == time_ms(1_500_000, header="timestamp_us") == [1500]
    assert time_ms(45376 + 36001 / 86400, time_format="excel") == [MS]
    assert time_ms(MS // 1000, header="time_ms", time_format="s") == [MS]


def test_devices_may_differ_in_unit_and_lack_a_time():
    assert np.array_equal(time_ms(MS, MS // 1000, 0, None), [MS, MS, np.nan, np.nan], equal_nan=True)


def test_a_date_beside_a_time_of_day():
    assert read(pl.DataFrame({"Date": ["2024-03-25"], "Time": ["10:00:01"], "ap1": -50})).time_ms == [MS]


def test_one_date_settles_the_order_of_the_others():
    told = time_ms("04/03/2024", time_format="%d/%m/%Y")
    assert time_ms("04/03/2024", "25/03/2024")[:1] == told == time_ms("2024-03-04")


@pytest.mark.parametrize(
    ("written", "header", "cause"),
    [
        (["04/03/2024"], "time", "day or its month first"),
        (["25/03/2024", "03/25/2024"], "time", "cannot read the time"),
        (["yesterday"], "time", "cannot read the time 'yesterday'"),
        (["2024-03-25 10:00 XYZ"], "time", "cannot read the time"),
        ([12.5], "time", "unit of 12.5"),
        ([MS // 1000], "time_ms", "Unix seconds"),
        (["1.71136E+12"], "time_ms", "rounded the times"),
    ],
)
def test_refusals(written, header, cause):
    with pytest.raises(RadiotreadError, match=cause):
        time_ms(*written, header=header)
