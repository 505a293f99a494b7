import subprocess
import sys

import pytest

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.formats import explain, read

TABLE = "scan_id,bssid,rssi,ssid,note\n1,a,-50,shop,\n2,b,-60,shop,\n"


def test_a_folder_is_read_in_order_with_unique_ids(saved, tmp_path):
    saved(TABLE, "monday/one.csv")
    saved(TABLE, "tuesday/one.csv")
    saved(TABLE.replace("1,a", "9,a"), "two.csv")
    for name in "README.txt", "plan.png", "rooms.geojson", ".hidden/one.csv", "~$two.xlsx":
        saved(TABLE, name)
    saved("mac,x,y\na,0,0\n", "anchors.csv")
    scans = read(tmp_path)
    assert scans.scan_id.tolist() == ["one:1", "one:2", "one:1#2", "one:2#2", "9", "two:2"]
    assert scans.skipped == {"file without scans: anchors.csv": 1}


def test_a_broken_table_in_a_folder_stops_the_reading(saved, tmp_path):
    saved(TABLE, "good.csv")
    saved(TABLE.replace("-", ""), "positive.csv")
    with pytest.raises(RadiotreadError, match=r"positive\.csv: signal strengths"):
        read(tmp_path)


def test_scans_pass_through_and_a_path_is_read_once(saved, summary):
    path = saved(TABLE)
    assert summary(read(read(path))) == summary(read(path, str(path))) == summary(read(path))


def test_opting_out_in_one_file_covers_all(saved):
    scans = read(saved(TABLE), saved(TABLE.replace("-50,shop", "-50,shop_nomap"), "later.csv"))
    assert (scans.emitters.tolist(), scans.skipped) == (["b"], {"network opted out with _nomap": 2})


def test_refusals(tmp_path):
    for sources, cause in [
        ([tmp_path / "no.csv"], r"no\.csv: No such file"),
        ([tmp_path], "no file in it"),
        ([], "nothing"),
        ([[1]], "from_arrays"),
    ]:
        with pytest.raises(RadiotreadError, match=cause):
            read(*sources)


def test_explain(saved):
    notes = dict(explain(saved("Title\nTimestamp;X;Y;Floor;AP1;AP2;Note\n1700000000;1,5;2;B1;-50;100;dusty\n")))
    assert notes["format"] == "table separated by semicolons, with its header on line 2"
    assert (notes["column X"], notes["columns not used"], notes["floors"]) == ("x_m", "Note", "B1 as -1")
    assert "100" in notes["not heard"] and "Unix time in s" in notes["time"] and "metres" in notes["positions"]


def test_reading_a_table_imports_nothing_heavy(saved):
    code = f"import sys, radiotread.formats as f; f.read({str(saved(TABLE))!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "polars" in modules and not {"scipy", "sklearn", "shapely", "pandas", "pyarrow"} & set(modules)


@pytest.mark.parametrize("first", ["scan_id", "time_ms"])
def test_a_name_in_another_case_is_the_same_name(first, saved, summary):
    clean = f"{first},device,room,mac,rssi\n" + "".join(f"{i // 2}000,Pixel,Hall,a{i % 2},-50\n" for i in range(6))
    for odd in clean.replace("Pixel,Hall,a1", "PIXEL,hall,a1", 1), clean.replace("Pixel,Hall", "pixel,HALL", 1):
        assert summary(read(saved(odd, "odd.csv"))) == summary(read(saved(clean)))


def test_an_address_is_one_emitter_however_it_is_spelt(saved):
    spellings = ["0a:0b:cc:00:00:01:", "a:b:cc:0:0:1", r"0A\:0B\:CC\:00\:00\:01", "0a_0b_cc_00_00_01", "0A0BCC000001"]
    table = "scan,mac,rssi\n" + "".join(f"{i},{name},-50\n" for i, name in enumerate(spellings))
    assert read(saved(table)).emitters.tolist() == ["0a:0b:cc:00:00:01"]


def test_rooms_from_the_names_of_folders(saved, tmp_path):
    saved("ap1,ap2\n-50,-60\n", "hall/1.csv")
    saved("ap1,ap2,room\n-55,-60,\n-70,-60,pantry\n", "kitchen/1.csv")
    assert read(tmp_path, room_from="folder").room.tolist() == ["hall", "kitchen", "pantry"]


def test_limits_can_be_lowered_for_one_read(saved, tmp_path):
    saved(TABLE)
    with limits.lowered(unpacked_bytes=10, cells=5), pytest.raises(RadiotreadError, match="limit of 5 cells"):
        read(tmp_path)
    assert len(read(tmp_path)) == 2
