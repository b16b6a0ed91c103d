"""An uncertainty that holds for the whole likelihood, and not only for its top.

A curve is nearly even in w040, so the misfit rises more slowly towards 0 and the other sign than
its curvature at the minimum says. In a noisy scan it can stay level for half a wave.
"""

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner
from lenswright.confocal.descent import least
from lenswright.confocal.gram import FOCUS, GAIN, SQUARED, W040, Work, factorise, noise_variance
from lenswright.confocal.spline import MAX_SQUARED, W_LIMIT, Table

# Every w040 within this χ² of the best must lie within four sigmas. A parabola rises by 16 there;
# the difference spares the slight skew that every fit has.
_PLAUSIBLE, _SIGMAS = 14.0, 4.0
_PARABOLIC = 0.004  # up to this sigma, in waves, the curvature tells all
_STRIDE = 0.15  # in waves; the misfit has no narrower feature


@inner
def widen(
    table: Table, z: Floats, last: int, count: int, work: Work, trials: Records, fit: Record
) -> None:
    """Walk along w040 both ways from each plausible minimum, and widen the sigmas to suit."""
    fit.far_side = np.inf
    if not fit.w040_sigma > _PARABOLIC:
        return
    floor = trials[least(trials)].misfit
    noise = noise_variance(floor, count)
    rim = (_PLAUSIBLE * (1 + _PLAUSIBLE / 2 / (count - 4))) ** 0.5  # the noise is an estimate
    far = _SIGMAS * fit.w040_sigma
    for walk in range(2 * len(trials)):
        start, way = trials[walk // 2], 2 * (walk % 2) - 1
        w040, focus, squared = start.w040, start.focus, start.squared
        height = ((start.misfit - floor) / noise) ** 0.5
        if not height < rim:
            continue
        stride = way * min(_SIGMAS * (start.variance * noise) ** 0.5, _STRIDE)
        factorise(table, z, w040, focus, squared, last + 1, work)
        for _ in range(40):
            new_w040 = min(max(w040 + stride, -W_LIMIT), W_LIMIT)
            misfit, new_focus, squared = _settle(
                table, z, w040, new_w040, focus, squared, last, noise, work
            )
            new_height = (max(misfit - floor, 0.0) / noise) ** 0.5
            inside = new_height < rim
            share = 1.0 if inside else (rim - height) / (new_height - height)
            w040, focus = w040 + share * (new_w040 - w040), focus + share * (new_focus - focus)
            height, apart = new_height, abs(w040 - fit.w040)
            if apart > _SIGMAS * fit.w040_sigma:
                fit.w040_sigma = apart / _SIGMAS
            if abs(focus - fit.focus) > _SIGMAS * fit.focus_sigma:
                fit.focus_sigma = abs(focus - fit.focus) / _SIGMAS
            if not inside or abs(w040) == W_LIMIT:
                break
            if apart > far and w040 * fit.w040 < 0:
                fit.far_side = min(fit.far_side, height**2)
            stride = way * min(1.3 * abs(stride), _STRIDE)


@inner
def _settle(
    table: Table, z: Floats, factored: float, w040: float, focus: float, squared: float, last: int,
    noise: float, work: Work,
) -> tuple[float, float, float]:  # fmt: skip
    """The least misfit at `w040`, with its focus and astigmatism². The factor is at `factored`."""
    factor, data, misfit = work.factor, last + 1, np.inf
    for attempt in range(4):
        gain = factor[data, GAIN] / factor[GAIN, GAIN]
        if not gain > 0:
            return np.inf, focus, squared
        moved = 0.0 if attempt else gain * (w040 - factored)
        along = factor[data, FOCUS] - moved * factor[W040, FOCUS]
        promised, new_squared = along**2, squared
        if last == SQUARED:
            a, b = factor[SQUARED, W040], factor[SQUARED, SQUARED]
            pull = a * (factor[data, W040] - moved * factor[W040, W040]) + b * factor[data, SQUARED]
            new_squared = min(max(squared + pull / (a * a + b * b) / gain, 0.0), MAX_SQUARED)
            step = gain * (new_squared - squared)
            promised += step * (2 * pull - step * (a * a + b * b))
            along -= step * factor[SQUARED, FOCUS]
        if attempt and (promised < 4 * noise or attempt == 3):
            return misfit - promised, focus, squared
        shift = along / factor[FOCUS, FOCUS] / gain
        focus, squared = focus + min(max(shift, -table.depth), table.depth), new_squared
        misfit = factorise(table, z, w040, focus, squared, data, work)
    return misfit, focus, squared
