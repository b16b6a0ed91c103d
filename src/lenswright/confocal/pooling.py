"""What the lenses of an array show together, though no one of them shows it alone."""

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.confocal.evidence import SHARED

# The χ² that chance passes once in 1,000 arrays, with three values free and with four.
_SHOWN = {3: 16.3, 4: 18.5}
# Astigmatism scores that are too low to be found in every such lens, and their share by chance.
_MARGINAL, _MARGINAL_BY_CHANCE = (2.5, 6.0), 0.007


def shared_error(fits: Records) -> Floats:
    """The mean square error of the shared values, as a matrix; 0 unless the residuals show one.

    A lens whose astigmatism was not fitted counts with all of its residual, because a wrong
    pinhole or apodisation looks much like astigmatism of either sign.
    """
    counts = np.ones((len(fits), SHARED), bool)
    counts[:, 0] = np.isnan(fits["squared_sigma"])
    leverage = fits["leverage"][counts]
    covariance = np.linalg.pinv(leverage.T @ leverage, hermitian=True)
    pull = fits["lean"][counts] @ leverage
    change = covariance @ pull
    if not change @ pull > _SHOWN[SHARED if counts[:, 0].any() else SHARED - 1]:
        return np.zeros((SHARED, SHARED))
    return np.asarray(np.outer(change, change) + covariance)


def share_astigmatism(fits: Records) -> bool:
    """Whether astigmatism that single lenses would hide is common enough to fit it in all.

    It is if most lenses show it, if the rest lean that way, or if too many are on the margin.
    """
    scores, count = fits["astigmatism_score"], len(fits)
    unseen = scores[np.isnan(fits["squared_sigma"])]
    if count < 8 or len(unseen) < 0.25 * count:
        return count >= 8
    marginal = np.count_nonzero((scores > _MARGINAL[0]) & (scores < _MARGINAL[1]))
    expected = _MARGINAL_BY_CHANCE * count
    many = marginal > max(expected + 3.3 * np.sqrt(expected) + 1.7, 2 * expected)  # Poisson's tail
    return bool(many or np.median(unseen) > max(4.5 / np.sqrt(len(unseen)), 0.35))
