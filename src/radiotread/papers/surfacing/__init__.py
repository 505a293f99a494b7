"""Weighted surfacing from crowdsourced samples, and its four baselines. See docs/weighted-surfacing.md."""

from functools import partial

from radiotread.papers.surfacing import schemes

swsample = partial(schemes.learn, schemes.swsample)
fgrid = partial(schemes.learn, schemes.fgrid)
sgrid = partial(schemes.learn, schemes.sgrid)
sraw = partial(schemes.learn, schemes.sraw)
scluster = partial(schemes.learn, schemes.scluster)
