import io
import json
import zipfile

import pytest
import shapely

from radiotread.core.errors import RadiotreadError
from radiotread.core.venue import Venue
from radiotread.formats import read_venue

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
BOX, POINT = shapely.box(0, 0, 4, 3), shapely.Point(1, 2)


def feature(geometry, id=None, **properties):
    return {"type": "Feature", "id": id, "geometry": shapely.geometry.mapping(geometry), "properties": properties}


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def degrees(west, south, east, north):
    """A box at the equator, in units of about 11 m."""
    return shapely.box(
        *(origin + 1e-4 * n for origin, n in zip((30, 0, 30, 0), (west, south, east, north), strict=True))
    )


def test_our_own_properties(saved):
    saved(PNG, "plans/first.png")
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    text = collection(
        feature(BOX, Name="Café", floor="F2"),
        feature(bow_tie, kind="walkable", floor=1),
        feature(BOX, image="plans/first.png", floor=1),
        feature(POINT, emitter="AA-BB-CC-00-00-01", level=-1),
        units="m",
    )
    venue = Venue.read(saved(text.encode("cp1252"), "venue.geojson"))
    below, first = venue.floors
    assert (venue.frame, below.level, below.anchors["aa:bb:cc:00:00:01"].tolist()) == (None, -1, [1, 2])
    assert (first.level, first.rooms["Café"].area, first.walkable.area) == (1, 12, 2)
    assert (first.plan.image, first.plan.corners.tolist()) == (PNG, [[0, 0], [4, 3]])


def test_files_in_degrees_share_one_frame(saved, tmp_path):
    saved(collection(feature(degrees(0, 0, 1, 1), name="hall")), "rooms.geojson")
    saved("bleID,Lat,Lon,level\nBLE1,0.00005,30.00005,00\n", "anchors.csv")
    saved("mac,rssi,lat,lon\na,-50,0.1,30\n", "survey.csv")
    (floor,) = read_venue(tmp_path).floors
    assert floor.rooms["hall"].area == pytest.approx(11.13 * 11.06, rel=0.01)
    assert list(floor.anchors) == ["ble1"]
    assert floor.anchors["ble1"] == pytest.approx(floor.rooms["hall"].centroid.coords[0], abs=1e-6)


def test_competition_floors(saved, tmp_path):
    for name in "B1", "F1":
        saved(json.dumps({"map_info": {"width": 40, "height": 20}}), f"{name}/floor_info.json")
        saved(
            collection(feature(degrees(0, 0, 4, 2)), feature(degrees(0, 0, 1, 1), name="shop")),
            f"{name}/geojson_map.json",
        )
        saved(PNG, f"{name}/floor_image.png")
    assert [floor.level for floor in read_venue(tmp_path).floors] == [-1, 0]
    (floor,) = read_venue(tmp_path / "B1").floors
    assert floor.walkable.area == pytest.approx(700) and not floor.rooms
    assert shapely.contains_xy(floor.walkable, [5, 5], [5, 15]).tolist() == [False, True]
    assert floor.plan.corners.tolist() == [[0, 0], [40, 20]]


def test_imdf_zipped_or_not(saved, tmp_path):
    units = [("room", {"fr": "Salle"}), ("restroom", None), ("restroom", None), ("opentobelow", None)]
    files = {
        "manifest.json": '{"version": "1.0.0"}',
        "level.geojson": collection(feature(degrees(0, 0, 4, 1), "L", ordinal=2) | {"feature_type": "level"}),
        "unit.geojson": collection(
            *(feature(degrees(i, 0, i + 1, 1), level_id="L", category=c, name=n) for i, (c, n) in enumerate(units))
        ),
        "amenity.geojson": collection(feature(POINT)),
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
            saved(text, f"imdf/{name}")
    for path in tmp_path / "imdf", saved(data.getvalue(), "imdf.zip"):
        (floor,) = read_venue(path).floors
        assert (floor.level, list(floor.rooms)) == (2, ["Salle", "restroom 1", "restroom 2"])
        assert floor.walkable.area == pytest.approx(3 * floor.rooms["Salle"].area)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (collection(feature(BOX, name="a")), 'add "units": "m"'),
        (collection(feature(BOX), units="m"), 'feature 1: set its "kind"'),
        (collection(feature(POINT, kind="room", name="a"), units="m"), "must be a Polygon"),
        (collection(feature(BOX, name="a", floor=2), feature(BOX, name="b"), units="m"), "others none"),
        (collection(feature(BOX, image="../outside.png"), units="m"), "not a file in this file's folder"),
        (collection(feature(BOX, image="venue.json"), units="m"), "not a PNG or JPEG"),
        (collection({"geometry": {"type": "Polygon", "coordinates": [[1]]}}), "feature 1 is not valid GeoJSON"),
        ('{"type": "FeatureCollection", ', "not valid JSON"),
        ('{"a":' * 100_000, "not valid JSON"),
        ("mac,x,y\na,0,0\nA,1,0\n", "'a' is at two places"),
        ("mac,x,y\na,0,0\nb,,\n", "'b' lacks"),
    ],
    ids=range(11),
)
def test_refusals(text, cause, saved):
    saved(PNG, "outside.png")
    with pytest.raises(RadiotreadError, match=cause):
        read_venue(saved(text, "site/venue.json"))
