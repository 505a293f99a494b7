"""How far each sample and each emitter is trusted (eqs. 1-2 and 12-14, and the selection of section 3.2)."""

from fractions import Fraction

import numpy as np
from scipy.special import entr
from threadpoolctl import threadpool_limits

from radiotread.core.arrays import Bools, Floats, Ints, codes

_LEAST_CLUSTER = 3


def clusters(vectors: Floats, count: int, seed: int) -> Ints:
    """Each vector's k-means cluster. With no more distinct vectors than clusters, each is its own."""
    distinct: dict[bytes, int] = {}
    own = np.array([distinct.setdefault(vector.tobytes(), len(distinct)) for vector in vectors])
    if len(distinct) <= count:
        return own
    from sklearn.cluster import KMeans

    # The number of threads would change the rounding, and with it some clusters.
    with threadpool_limits(1, "openmp"):
        return np.asarray(KMeans(count, n_init=1, random_state=seed % 2**32).fit_predict(vectors))


def cluster_coefficients(physical: Ints, signal: Ints) -> Floats:
    """Eq. 1: gamma = |a ∩ b|² / (|a|·|b|), for each sample's physical cluster a and signal cluster b."""
    both, a, b = (np.bincount(code)[code] for code in (codes(physical, signal), physical, signal))
    gamma: Floats = both**2 / (a * b)
    return gamma


def sample_weights(physical: Ints, signal: Ints, printed: bool = True) -> Floats:
    """Eq. 2: gamma over the largest in the same signal cluster.

    That gives an outlier alone in its cluster full weight, so the repaired weight in a tiny cluster is gamma itself.
    """
    gamma, largest = cluster_coefficients(physical, signal), np.zeros(signal.max() + 1)
    np.maximum.at(largest, signal, gamma)
    weight: Floats = gamma / np.where(printed | (np.bincount(signal) >= _LEAST_CLUSTER), largest, 1)[signal]
    return weight


def selected(weight: Floats, share: Fraction = Fraction(4, 5), threshold: float = 0.5) -> Bools:
    """Remove the fewest of the lowest weights that leaves `share` of the rest at or above the threshold.

    That is the paper's stated goal. Its printed count would remove every sample.
    """
    good = int((weight >= threshold).sum())
    surplus = max(0, len(weight) - good // share) if good and share else 0
    kept = np.ones(len(weight), bool)
    kept[np.argsort(weight, kind="stable")[:surplus]] = False
    return kept


def entropies(dbm: Floats) -> Floats:
    """Eqs. 12-13: eta for each column, over its values that are not NaN. It is 1 where they are all equal."""
    excess = np.nan_to_num(dbm - np.nanmin(dbm, 0))
    total, eta = excess.sum(0), np.ones(dbm.shape[1])
    varied = total > 0
    eta[varied] = entr(excess[:, varied] / total[varied]).sum(0) / np.log(np.isfinite(dbm[:, varied]).sum(0))
    return eta


def emitter_weights(eta: Floats) -> tuple[Floats, Floats]:
    """Eq. 14: rho^sub and rho^loc, each uniform where its sum would be 0."""
    sub, loc = (part / part.sum() if part.any() else np.full(len(eta), 1 / len(eta)) for part in (eta, 1 - eta))
    return sub, loc
