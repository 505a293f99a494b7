import numpy as np
import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a new file, and give its path."""

    def save(content, name="survey.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def heard():
    """Each scan as {emitter: dBm}."""

    def readings(scans):
        matrix = scans.readings.dense(len(scans.emitters))
        return [{scans.emitters[i]: float(row[i]) for i in np.flatnonzero(~np.isnan(row))} for row in matrix]

    return readings


@pytest.fixture
def summary(heard):
    """All that is known of some scans, in a form that compares with ==."""

    def summarise(scans):
        known = {name: getattr(scans, name).tolist() for name in ("scan_id", "device", "walk_id", "floor", "room")}
        numbers = {name: np.nan_to_num(getattr(scans, name), nan=-1).tolist() for name in ("xy", "time_ms")}
        return {**known, **numbers, "heard": heard(scans)}

    return summarise
