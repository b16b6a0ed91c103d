"""How a scan's noise grows with its signal, learnt from the residuals of many lenses."""

import numpy as np

from lenswright.arrays import Floats

# A gain in log-likelihood that constant noise hardly ever shows.
_EVIDENCE = 12.0
_MAX_RATIO = 2000.0


def noise_growth(z: Floats, shapes: Floats, residuals: Floats) -> Floats:
    """The g in: variance ∝ 1 + g · (s, s², (ds/dz)²). All are 0 if constant noise will do.

    The terms are shot noise, flicker of the source and jitter of the stage. `shapes` are the
    fitted curves from 0 to 1. Second differences of the residuals are used, because a wrong
    set-up leaves smooth residuals, which must not pass for noise.
    """
    index = np.arange(len(z))
    left, right = np.maximum(index - 1, 0), np.minimum(index + 1, len(z) - 1)
    slopes = (shapes[:, right] - shapes[:, left]) / np.maximum(z[right] - z[left], 1e-9)
    terms = np.stack([np.ones_like(shapes), shapes, shapes**2, slopes**2], axis=-1)
    terms = terms[:, :-2] + 4 * terms[:, 1:-1] + terms[:, 2:]
    largest = terms.max(axis=(0, 1)) / 6
    terms /= largest
    squares = np.diff(residuals, 2, axis=1) ** 2 + 1e-30

    def scaled(mix: Floats) -> tuple[Floats, Floats]:
        variance = terms @ mix
        ratios = squares / variance
        scale = ratios.mean(axis=1, keepdims=True)  # each lens has its own
        return variance * scale, ratios / scale

    mix = np.array([1.0, 0.3, 0.3, 0.3])
    for _ in range(30):  # multiplicative steps keep the terms positive
        inverse = 1 / (terms @ mix)
        pull = np.tensordot(scaled(mix)[1] * inverse, terms, 2) / np.tensordot(inverse, terms, 2)
        mix = np.minimum(mix * (pull / pull[0]) ** 1.5, _MAX_RATIO)
    # Neighbouring second differences are correlated, so they count about half.
    gains = np.log(scaled(np.eye(4)[0])[0] / scaled(mix)[0]).sum(axis=1) / 4
    shown = gains.sum() > _EVIDENCE and np.median(gains) > gains.mean() / 3  # not by a few alone
    return np.asarray(mix[1:] / largest[1:] * shown)
