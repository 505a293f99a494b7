import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from radiotread import RadioMap, RadiotreadError, fit, locate, simulation
from radiotread.core.methods import METHODS
from radiotread.radio_map import storage


@pytest.fixture
def saved(office, tmp_path):
    office.radio_map.save(path := tmp_path / "office.radiomap")
    return path


def rewritten(path, edit, save=np.savez):
    arrays = dict(np.load(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    edit(manifest, arrays)
    with path.open("wb") as file:
        save(file, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    return path


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_map_answers_the_same(office, tmp_path, method):
    radio_map = fit(office.survey[:300], office.building.venue, method)
    radio_map.save(tmp_path / "map")
    loaded = RadioMap.load(tmp_path / "map")
    assert locate(loaded, office.test).to_polars().equals(locate(radio_map, office.test).to_polars())
    assert loaded.samples.to_polars().equals(radio_map.samples.to_polars())


def test_a_newer_format_is_refused(saved):
    with pytest.raises(RadiotreadError, match="format 99, newer"):
        RadioMap.load(rewritten(saved, lambda manifest, _: manifest.update(version=99)))


def test_damage_anywhere_is_noticed_or_harmless(office, saved):
    whole, expected = saved.read_bytes(), locate(office.radio_map, office.test[:20]).xy
    refused = 0
    for at in np.random.default_rng(0).integers(len(whole), size=25):
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            np.testing.assert_array_equal(locate(RadioMap.load(saved), office.test[:20]).xy, expected)
        except RadiotreadError:
            refused += 1
    assert refused > 15


def test_a_file_cannot_name_code(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(RadiotreadError, match="not a radio map"):
        RadioMap.load(rewritten(saved, lambda _, arrays: arrays.update({"1": np.array([Trap()])})))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [["Path", {}], ["Frame", {"lat": 0, "lon": 0}], ["RadioMap", {}], 7])
def test_a_manifest_can_only_describe_a_map(saved, content):
    with pytest.raises(RadiotreadError, match="not a radio map"):
        RadioMap.load(rewritten(saved, lambda manifest, _: manifest.update(content=content)))


def test_a_file_cannot_unpack_to_far_more_than_its_size(saved):
    rewritten(saved, lambda _, arrays: arrays.update({"1": np.zeros(10**7)}), np.savez_compressed)
    assert zipfile.ZipFile(saved).getinfo("1.npy").file_size > 10 * saved.stat().st_size
    with pytest.raises(RadiotreadError, match="unpacks to more"):
        RadioMap.load(saved)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8", "u8", "?"])
def test_arrays_come_back_exactly_however_tightly_they_pack(tmp_path, dtype):
    columns = [[], [0] * 10**5, [1, 127], [1, 128], [1, 65_535], [1, 65_536], *[[-129, 3], [-0.5, 1]] * (dtype != "u8")]
    arrays = tuple(np.array(column).astype(dtype) for column in columns + [[1, np.nan], [np.inf]] * ("f" in dtype))
    storage.save(arrays, tmp_path / "arrays")
    for loaded, array in zip(storage.load(tuple, tmp_path / "arrays"), arrays, strict=True):
        np.testing.assert_array_equal(loaded, array, strict=True)


def test_a_map_of_format_1_still_gives_its_answers():
    """The file is of a simulated room, fitted from walks and updated once. Never make it anew."""
    radio_map = RadioMap.load(Path(__file__).with_name("format-1.radiomap"))
    samples = radio_map.samples
    fixes = locate(radio_map, samples.scans[samples.surveyed])
    assert np.median(np.hypot(*(fixes.xy - samples.corrected_xy[samples.surveyed]).T)) < 1.2
    assert set(fixes.room) == {room for floor in radio_map.venue.floors for room in floor.rooms}
    assert radio_map.gait.learnt and radio_map.leeway and radio_map.memory


@pytest.mark.parametrize(
    ("method", "expected"),
    [("wknn", [6.767, 4.804, 3.44]), ("swsample", [6.709, 4.458, 8.659]), ("fgrid", [6.4, 4.7, 5.613])],
)
def test_a_paper_s_map_of_format_1_gives_the_fixes_and_radii_that_it_gave_then(method, expected):
    radio_map = RadioMap.load(Path(__file__).with_name(f"format-1-{method}.radiomap"))
    fixes = locate(radio_map, radio_map.samples.scans[:10])
    assert [*fixes.xy.mean(0), fixes.radius_m.mean()] == pytest.approx(expected, abs=0.002)


def test_a_map_of_rooms_of_format_1_is_rebuilt_no_worse_and_saved_anew(tmp_path):
    """Under format 1 it named 27 of these 40 scans rightly."""
    building = simulation.Building.random(simulation.Layout(12, 9, rooms_per_side=2), emitters_per_floor=5)
    RadioMap.load(Path(__file__).with_name("format-1-rooms.radiomap")).save(tmp_path / "map")
    radio_map, test = RadioMap.load(tmp_path / "map"), simulation.survey(building, 40, seed=1)
    assert len(radio_map.samples.scans) == 120
    assert (locate(radio_map, test).room == test.room).sum() >= 27


def test_a_map_of_format_1_takes_the_spellings_that_scans_now_have(tmp_path):
    def misspelt(manifest, _):
        manifest["content"] = json.loads(re.sub(r"(?<=\w\w):(?=\w\w[:\"])", "_", json.dumps(manifest["content"])))
        assert "_" in manifest["content"][1]["layers"][1][0][1]["emitters"][1][0]

    sound = RadioMap.load(path := Path(__file__).with_name("format-1-wknn.radiomap"))
    respelt, scans = RadioMap.load(rewritten(Path(shutil.copy(path, tmp_path)), misspelt)), sound.samples.scans
    assert locate(respelt, scans).to_polars().equals(locate(sound, scans).to_polars())
