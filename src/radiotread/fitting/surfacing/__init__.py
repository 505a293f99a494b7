"""Weighted surfacing from crowdsourced samples, and its four baselines. See docs/weighted-surfacing.md."""

from collections.abc import Callable
from functools import partial

from radiotread.core.model import Learnt
from radiotread.core.scans import Scans
from radiotread.core.venue import Venue
from radiotread.fitting.surfacing.schemes import fgrid, learn, scluster, sgrid, sraw, swsample

METHODS: dict[str, Callable[[Scans, Venue, int], Learnt]] = {
    scheme.__name__: partial(learn, scheme) for scheme in (swsample, fgrid, sgrid, sraw, scluster)
}
