import numpy as np

from radiotread.server import intake, packing
from radiotread.server.encoding import decoded


def test_a_lone_scan_is_stored_as_it_would_be_among_others():
    """It takes a quicker way, and a retry must be known for one whichever way it comes."""
    rng = np.random.default_rng(0)
    names = ["AA-BB-CC-00-00-01", "aa:bb:cc:00:00:02", "aabbcc000002", " Hall ", "", "00:00:00:00:00:00", "none"]
    for count in rng.integers(8, size=200):
        readings = [
            {"emitter": str(name), "rss_dbm": float(rng.choice([-60.123, -70, -100, -127, 0, -200]))}
            | ({"age_ms": float(rng.choice([-5, 0.5, 3000]))} if rng.random() < 0.5 else {})
            | ({"radio": "bluetooth"} if name == " Hall " else {})
            for name in rng.choice(names, count)
        ]
        scan = {"readings": readings, "time_ms": 1.8e12 + rng.random(), "walk_id": rng.choice([None, "w"])}
        alone, among = (intake.scans_of(sent, device="d") for sent in ([scan], [scan, scan | {"readings": []}]))
        first, second = (packing.scan_records(scans, "admin")[0] for scans in (alone, among))
        assert first._replace(content=decoded(first.content)) == second._replace(content=decoded(second.content))
