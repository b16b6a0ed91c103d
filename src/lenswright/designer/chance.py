"""Random numbers whose state is one field of a record, so that a job repeats on any thread."""

from math import cos, exp, log, pi, sqrt

import numpy as np

from lenswright.arrays import Record
from lenswright.compiled import inner


@inner
def uniform(search: Record) -> float:
    """Between 0 and 1, exclusive: SplitMix64."""
    search.random_state += np.uint64(0x9E3779B97F4A7C15)
    z = search.random_state
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((z ^ (z >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52


@inner
def below(search: Record, count: int) -> int:
    return int(uniform(search) * count)


@inner
def normal(search: Record) -> float:
    return sqrt(-2.0 * log(uniform(search))) * cos(2.0 * pi * uniform(search))


@inner
def log_uniform(search: Record, low: float, high: float) -> float:
    return low * exp(uniform(search) * log(high / low))
