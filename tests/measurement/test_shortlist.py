import numpy as np
import pytest

from radiotread.core.readings import Readings
from radiotread.measurement.features import features
from radiotread.measurement.shortlist import Outlines


@pytest.mark.parametrize("tiles", [3, 50, 1003])
def test_the_shortlist_is_that_of_a_full_search(tiles):
    """Tiles lie along a line with four emitters each, and a scan hears those around it."""
    rng, emitter_at = np.random.default_rng(0), np.arange(4 * tiles) / 4
    outline = np.exp(-(((emitter_at[:, None] - np.arange(tiles)) / 3) ** 2)) * rng.uniform(0.5, 1, (4 * tiles, tiles))
    away = np.abs(emitter_at - rng.uniform(0, tiles, (100, 1)))
    readings = Readings.from_dense(np.where(away < rng.uniform(1, 4, (100, 1)), -50 - 3 * away, np.nan))
    outlines = Outlines(outline.astype(np.float32))

    found, bounds = outlines.shortlist(observed := features(readings, 0))

    full = readings.matrix(observed.pattern, 4 * tiles) @ outline
    assert (found == np.argsort(-full)[:, :6]).all()
    assert bounds == pytest.approx(np.take_along_axis(full, found, 1), rel=1e-4)
    assert (outlines.shortlist(features(readings[7:8], 0))[0] == found[7]).all()
