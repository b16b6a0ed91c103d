"""The published estimator: a 99-50-1 sigmoid network, trained by plain back-propagation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lenswright.arrays import Floats
from lenswright.compiled import inner, kernel
from lenswright.confocal.library import Library, cached
from lenswright.confocal.search import peak_centre
from lenswright.errors import InputError

INPUTS, HIDDEN = 99, 50
PUBLISHED_RANGE = (-0.7, 0.3)
# Learning rates, each with its number of epochs.
SCHEDULE = ((0.5, 25_000), (0.3, 10_000), (0.1, 10_000))
_SHIFTS = (-1, 0, 1)
_LOW, _HIGH = 0.05, 0.95  # the outputs that stand for the ends of the range
_TEST_NOISE = 0.003
_STORED = np.dtype(
    [
        ("hidden", np.float32, (HIDDEN, INPUTS + 1)),
        ("output", np.float32, HIDDEN + 1),
        ("history", np.float32, sum(epochs for _, epochs in SCHEDULE)),
    ]
)


@dataclass(frozen=True)
class Network:
    """A network trained for one set-up, scan and range of w040. The last weights are biases."""

    z_um: Floats
    focus_um: float
    step_um: float
    w040_range: tuple[float, float]
    hidden: NDArray[np.float32]
    output: NDArray[np.float32]
    history: NDArray[np.float32]  # the RMS training error in each epoch, in waves

    @classmethod
    def trained(
        cls,
        library: Library,
        z_um: Floats,
        focus_um: float,
        w040_range: tuple[float, float] = PUBLISHED_RANGE,
    ) -> "Network":
        """Train on 11 aberrations at three shifts each, or load the result from the cache.

        The training curves have about this focus, so that the scan's ends cut them as they cut
        the lenses' own.
        """
        low, high = w040_range
        if not -1.5 <= low <= high - 0.2 <= 1.3:
            raise InputError("The network's range must span 0.2 waves or more, within ±1.5.")
        # The inputs keep the scan's spacing, unless the peak would then be lost among them.
        depth = library.setup.depth_um
        step = float(np.clip(np.median(np.diff(np.unique(z_um))), depth / 11, depth / 2))
        middle = float(z_um[0] + z_um[-1]) / 2
        place = round((focus_um - middle) / (depth / 4))  # coarsely, so that the cache serves
        focus_um = middle + place * depth / 4

        def train() -> NDArray[Any]:
            curves = library.curves(z_um, np.linspace(low, high, 11), focus_um)
            inputs = _centred(z_um, curves, step)
            patterns = np.ones((len(_SHIFTS) * 11, INPUTS + 1), np.float32)
            patterns[:, :INPUTS] = np.vstack([_shifted(inputs, shift) for shift in _SHIFTS])
            targets = np.tile(np.linspace(_LOW, _HIGH, 11), len(_SHIFTS)).astype(np.float32)
            rates = np.concatenate([np.full(epochs, rate) for rate, epochs in SCHEDULE])
            random, stored = np.random.default_rng(0), np.zeros((), _STORED)
            hidden, output = (
                random.uniform(-0.1, 0.1, _STORED[name].shape).astype(np.float32)
                for name in ("hidden", "output")
            )
            orders = random.permuted(np.tile(np.arange(33, dtype=np.int8), (len(rates), 1)), axis=1)
            errors = _back_propagate(patterns, targets, orders, rates, hidden, output)
            stored[()] = hidden, output, errors * (high - low) / (_HIGH - _LOW)
            return stored

        stored = cached(
            f"{library.key}{(z_um - z_um[0]).round(4).tolist()}{low, high, place}", train
        )
        return cls(
            z_um, focus_um, step, (low, high), *(stored[name] for name in _STORED.names or ())
        )

    def estimates(self, curves: Floats) -> Floats:
        """w040 from each curve at each of the three shifts, shaped (shift, lens)."""
        inputs, (low, high) = _centred(self.z_um, curves, self.step_um), self.w040_range
        outputs = []
        for shift in _SHIFTS:
            hidden = _sigmoid(_shifted(inputs, shift) @ self.hidden[:, :-1].T + self.hidden[:, -1])
            outputs.append(_sigmoid(hidden @ self.output[:-1] + self.output[-1]))
        return np.asarray(low + (np.array(outputs, float) - _LOW) * (high - low) / (_HIGH - _LOW))

    def sigma(self, library: Library, w040: Floats, noise: Floats, foci_um: Floats) -> Floats:
        """Its error on simulated round lenses of this w040 and relative noise, with such foci."""
        random, levels = np.random.default_rng(0), np.linspace(*self.w040_range, 41)
        true = np.repeat(levels, 50)
        focus = random.choice(foci_um if len(foci_um) else [self.focus_um], len(true))
        curves = library.curves(self.z_um, true, focus)
        curves /= curves.max(axis=1, keepdims=True)
        clean = self.estimates(curves).mean(axis=0)
        noisy = self.estimates(curves + random.normal(0, _TEST_NOISE, curves.shape)).mean(axis=0)
        from_noise = ((noisy - clean) ** 2).reshape(len(levels), -1).mean(axis=1) / _TEST_NOISE**2
        own = np.mean((clean - true) ** 2)
        return np.asarray(np.sqrt(own + np.interp(w040, levels, from_noise) * noise**2))


def _sigmoid(x: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def _shifted(inputs: NDArray[np.float32], shift: int) -> NDArray[np.float32]:
    return inputs[:, 1 + shift : 1 + shift + INPUTS]


@kernel
def _centred(z: Floats, curves: Floats, step: float) -> NDArray[np.float32]:
    """Each curve about its centroid above half maximum, from 0 to 1, with one spare at each end."""
    inputs = np.empty((len(curves), INPUTS + 2), np.float32)
    for lens in range(len(curves)):
        y, row, k = curves[lens], inputs[lens], 0
        centre = peak_centre(z, y)
        for place in range(len(row)):
            where = min(max(centre + step * (place - len(row) // 2), z[0]), z[-1])
            while k < len(z) - 2 and z[k + 1] < where:
                k += 1
            row[place] = _between(z, y, k, where)
        # The quieter end of the scan stands for the background.
        tail = max(len(y) // 10, 1)
        floor = min(y[:tail].sum(), y[-tail:].sum()) / tail
        height = row.max() - floor
        for place in range(len(row)):
            row[place] = (row[place] - floor) / height
    return inputs


@inner
def _between(z: Floats, y: Floats, k: int, where: float) -> float:
    """A cubic through samples k and k + 1, with the slopes that their neighbours give."""
    before, after, width = max(k - 1, 0), min(k + 2, len(z) - 1), max(z[k + 1] - z[k], 1e-12)
    first = width * (y[k + 1] - y[before]) / max(z[k + 1] - z[before], 1e-12)
    second = width * (y[after] - y[k]) / max(z[after] - z[k], 1e-12)
    x, rise = (where - z[k]) / width, y[k + 1] - y[k]
    bend = 3 * rise - 2 * first - second + x * (first + second - 2 * rise)
    return float(y[k] + x * (first + x * bend))


@kernel
def _back_propagate(
    patterns: NDArray[np.float32],
    targets: NDArray[np.float32],
    orders: NDArray[np.int8],
    rates: Floats,
    hidden: NDArray[np.float32],
    output: NDArray[np.float32],
) -> Floats:
    """Update the weights after each pattern. Returns each epoch's RMS error."""
    errors, one = np.zeros(len(rates)), np.float32(1)
    active = np.ones(HIDDEN + 1, np.float32)
    # Hidden weights only ever move along the patterns, so each unit's input from each pattern
    # can be updated directly. That is the same descent, at a sixth of the operations.
    count = len(patterns)
    overlaps = np.zeros((count, count), np.float32)
    sums, moved = np.zeros((count, HIDDEN)), np.zeros((count, HIDDEN))
    for p in range(count):
        for i in range(INPUTS + 1):
            for q in range(count):
                overlaps[p, q] += patterns[p, i] * patterns[q, i]
            for j in range(HIDDEN):
                sums[p, j] += patterns[p, i] * hidden[j, i]
    steps = np.zeros(HIDDEN)
    for epoch in range(len(rates)):
        for p in orders[epoch]:
            total = output[HIDDEN]
            for j in range(HIDDEN):
                active[j] = one / (one + np.exp(-np.float32(sums[p, j])))
                total += output[j] * active[j]
            result = one / (one + np.exp(-total))
            errors[epoch] += (targets[p] - result) ** 2 / count
            delta = np.float32(rates[epoch]) * (targets[p] - result) * result * (one - result)
            for j in range(HIDDEN):
                steps[j] = delta * output[j] * active[j] * (one - active[j])
                moved[p, j] += steps[j]
            for j in range(HIDDEN + 1):
                output[j] += delta * active[j]
            for q in range(count):
                for j in range(HIDDEN):
                    sums[q, j] += overlaps[p, q] * steps[j]
    for p in range(count):
        for j in range(HIDDEN):
            for i in range(INPUTS + 1):
                hidden[j, i] += moved[p, j] * patterns[p, i]
    return np.sqrt(errors)
