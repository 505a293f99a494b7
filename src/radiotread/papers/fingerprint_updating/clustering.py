"""DBSCAN over one reference point's fingerprints, with the paper's choice of its parameters (eqs. 16-18)."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from scipy.special import xlogy

from radiotread.core.arrays import Bools, Floats, Ints

NOISE_DB = 4.0  # of one reading
_UNLIKE_DB = 1000.0  # the distance between fingerprints that share no emitter


def entropies(distances: Floats) -> tuple[Floats, Floats]:
    """Each distinct positive distance of a matrix, and the entropy of the neighbour counts with it as ε (eq. 18).

    With counts n and their sum S, the entropy is ln S - Σ n·ln n / S. As ε passes a fingerprint's k-th nearest
    neighbour, S grows by 1 and the other sum by k·ln k - (k - 1)·ln(k - 1), so one sort gives every entropy.
    """
    size = len(distances)
    ordered = np.sort(distances, axis=1).ravel()
    order = np.argsort(ordered, kind="stable")
    counts = np.arange(size + 1)
    sums, total = np.diff(xlogy(counts, counts))[order % size].cumsum(), np.arange(1, size**2 + 1)
    eps = ordered[order]
    last = (np.diff(eps, append=np.inf) > 0) & (eps > 0)
    return eps[last], (np.log(total) - sums / total)[last]


def parameters(distances: Floats, least: float = 0.0, most: float = np.inf) -> tuple[float, int]:
    """The smallest ε of least entropy within the bounds, found exactly and not by annealing, and MinFts: the mean
    count there."""
    eps, entropy = entropies(distances.clip(least))
    eps, entropy = eps[eps <= most], entropy[eps <= most]
    best = float(eps[np.argmax(entropy <= entropy.min() + 1e-12)]) if len(eps) else least
    return best, math.ceil((distances <= best).sum() / len(distances))


def clusters(distances: Floats, eps: float, least: int) -> Ints:
    """Each fingerprint's cluster, or -1 for noise. One at the border of several goes to the first."""
    near = distances <= eps
    core = near.sum(1) >= least
    of_core = connected_components(near[core][:, core], directed=False)[1]
    first = np.where(near[:, core], of_core, len(near)).min(1)
    return np.where(first < len(near), first, -1)


def renewed(fingerprints: Floats) -> tuple[Floats, Bools]:
    """The mean of the largest cluster of a (fingerprints, emitters) matrix, and which rows are not noise."""
    distances = squareform(pdist(fingerprints))
    cluster = clusters(distances, *parameters(distances))
    largest = np.bincount(cluster[cluster >= 0]).argmax()
    return fingerprints[cluster == largest].mean(0), cluster >= 0


def majority(fingerprints: Floats) -> Bools:
    """The rows of the cluster that holds at least half of them, if any; of two, the later. NaN is "not heard".

    The distance is the RMS difference over the emitters that both heard. The entropy rewards uneven counts, and would
    take a third of clean data for noise, so ε is kept near the distance between two scans at one spot.
    """
    heard, dbm = np.isfinite(fingerprints).astype(float), np.nan_to_num(fingerprints).astype(float)
    own, shared = dbm**2 @ heard.T, heard @ heard.T
    distances = np.where(shared > 0, np.sqrt((own + own.T - 2 * dbm @ dbm.T).clip(0) / shared.clip(1)), _UNLIKE_DB)
    np.fill_diagonal(distances, 0)
    cluster = clusters(distances, *parameters(distances, usual_db := math.sqrt(2) * NOISE_DB, 1.5 * usual_db))
    size = np.where(cluster >= 0, np.bincount(cluster + 1)[cluster + 1], 0)
    agreed: Bools = (cluster == cluster[::-1][size[::-1].argmax()]) & (2 * size >= len(cluster))
    return agreed
