"""Which free nodes the evidence cannot place."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from radiotread.core.arrays import Bools, Floats, Ints, firsts
from radiotread.mapping.graph.closures import Closures
from radiotread.mapping.graph.nodes import Fixed, Nodes
from radiotread.mapping.training.grid import stacked

RELATED, FAMILIAR = 8.0, 2.0  # the most strangeness of a closure within one building, and on one floor
OVER_M = 4.0
LEAST_STRETCHES = 3  # fewer can be strange by chance, and do little harm


def untied(nodes: Nodes, fixed: Fixed, closures: Closures) -> Bools:
    """Those that no chain of walks and closures joins to a known place."""
    return _islands(nodes, fixed, closures, RELATED) >= 0


def overlaid(nodes: Nodes, fixed: Fixed, closures: Closures, xy: Floats, floor: Ints) -> Bools:
    """Groups of walks that were mostly placed on ground that they do not sound like: they are from another floor."""
    island, places = _islands(nodes, fixed, closures, FAMILIAR) + 1, stacked(xy, floor)
    over = np.zeros(len(nodes))
    over[island > 0] = np.isfinite(
        KDTree(places[island == 0]).query(places[island > 0], distance_upper_bound=OVER_M)[0]
    )
    stretches = np.bincount(island[firsts(nodes.stretch)], minlength=island.max() + 1)
    found: Bools = ((stretches >= LEAST_STRETCHES) & (2 * np.bincount(island, over) > np.bincount(island)))[island]
    return found


def companies(nodes: Nodes, closures: Closures) -> Ints:
    """Number the groups of free walks that sound as if they were on one floor."""
    among = nodes.free[closures.one] & nodes.free[closures.other]
    return _parts(nodes, closures.where(among & (closures.strangeness < FAMILIAR)))


def _islands(nodes: Nodes, fixed: Fixed, closures: Closures, strangeness: float) -> Ints:
    """The parts by close enough closures, but -1 for those with a known place."""
    part = _parts(nodes, closures.where(closures.strangeness < strangeness))
    return np.where(np.isin(part, np.append(part[fixed.node], part[~nodes.free])), -1, part)


def _parts(nodes: Nodes, closures: Closures) -> Ints:
    """Number the parts of the graph that hang together by walks and closures."""
    one, other = map(np.concatenate, zip(nodes.successive, closures[:2], strict=True))
    links = sparse.coo_array((np.ones(len(one)), (one, other)), (len(nodes),) * 2)
    part: Ints = connected_components(links, directed=False)[1]
    return part
