"""Lenses decoded from random network outputs."""

import numpy as np

from lenswright.generator.glass_models import FourLineGlass
from lenswright.generator.sequences import Sequence, Tokens
from lenswright.generator.variables import OUTPUTS, decode

SEQUENCES = [
    Sequence((2,), 0),
    Sequence((1, 2, 1), 2, True),
    Sequence((3, 1, 1), 5),
    Sequence((1, 1), 0, True),
    Sequence((1, 2), 5, True),
    Sequence((1,) * 12, 12, True),
]
TOKENS = Tokens.of(SEQUENCES)
GLASS = FourLineGlass.fitted()


def random_outputs(seed, spread=0.25):
    outputs = np.random.default_rng(seed).normal(0, spread, (1, *TOKENS.kind.shape, OUTPUTS))
    outputs[..., 1] -= 1.5
    return outputs


def decoded(outputs, pupil=0.25, field_deg=6.0):
    from lenswright.generator.backend import like

    beam = like(outputs, np.outer([pupil, np.radians(field_deg)], np.ones(len(SEQUENCES))))
    return decode(outputs, TOKENS.like(outputs), GLASS, *beam)[0]
