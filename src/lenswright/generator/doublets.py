"""Telescope doublets from a stacked network (Côté, Lalonde and Thibault, 2019).

A specification is a row of numbers: the entrance pupil, the half field in radians, the least
thickness after each surface, and how far above that each may go. Lengths are in focal lengths, and
the stop is on the first surface.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.generator import stacked
from lenswright.generator.backend import Array, Weights, like, namespace, softplus
from lenswright.generator.batch import LEAST_HEIGHT, LensBatch, marginal_ray
from lenswright.generator.glass_models import THREE_LINES_NM, BoundedGlass, as_glass
from lenswright.generator.scoring import RayPattern
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.lens.prescription import Lens

Form = Literal["cemented", "air-spaced"]

RAYS = RayPattern.fans((0.0, 0.7, 1.0), 17)
_SHARPNESS = 8  # the paper's β
_DEFOCUS_UNIT = 0.003
_CHUNK = 128  # samples at a time, so that the activations stay in the cache


@dataclass(frozen=True)
class Doublets:
    """One form of doublet, with the range of each number of a specification and the glass model.

    The variables are every curvature and raw thickness but the last, the image's distance from the
    paraxial focus, and two for each glass.
    """

    low: Floats
    high: Floats
    glass: BoundedGlass

    @property
    def surfaces(self) -> int:
        return len(self.low) // 2 - 1

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(self.low, self.high, (count, len(self.low)))

    def variables(self, weights: Weights, specifications: Floats) -> Array:
        """The network's outputs, in the library of its weights."""
        inputs = (specifications - (self.low + self.high) / 2) / (self.high - self.low) * 12**0.5
        return stacked.forward(weights, like(weights["entry"], inputs))

    def decode(self, variables: Array, specifications: Floats) -> LensBatch:
        xp, n, given = namespace(variables), self.surfaces, like(variables, specifications)
        free, defocus = variables[:, : n - 1], variables[:, 2 * n - 2 : 2 * n - 1]
        least, room = given[:, 2 : 2 + n], given[:, 2 + n :]
        inner = _bounded(variables[:, n - 1 : 2 * n - 2], least[:, :-1], room[:, :-1])
        glasses = self.glass.indices(variables[:, 2 * n - 1 :].reshape(-1, 2, 2))
        air = xp.ones_like(glasses[:, 0])
        index = xp.stack([glasses[:, 0], *[air] * (n - 3), glasses[:, 1], air], 1)
        height, slope = marginal_ray(free, inner, index[:, :-1, 0])
        focus, inside = height[:, -1:] + slope[:, -1:] * inner[:, -1:], index[:, -2, :1]
        solved = (inside * slope[:, -1:] + 1) / (focus.clip(LEAST_HEIGHT, None) * (1 - inside))
        back = (focus + _DEFOCUS_UNIT * defocus).clip(least[:, -1:], (least + room)[:, -1:])
        pairs = ((free, solved), (inner, back), (height, focus), (slope, -air[:, :1]))
        curvature, thickness, height, slope = (xp.concatenate(pair, 1) for pair in pairs)
        count, stop = n * air[:, 0], 0 * air[:, 0]
        return LensBatch(curvature, thickness, index, height, slope, count, stop, *given.T[:2])

    def encode(self, lenses: LensBatch, specifications: Floats) -> Floats:
        """The variables of lenses whose thicknesses lie strictly within the bounds."""
        n = self.surfaces
        least, room = specifications[:, 2 : 1 + n], specifications[:, 2 + n : -1]
        above = _SHARPNESS * (lenses.thickness[:, :-1] - least)
        raw = least + np.log(np.expm1(above) / -np.expm1(above - _SHARPNESS * room)) / _SHARPNESS
        defocus = (lenses.thickness - lenses.height)[:, -1:] / _DEFOCUS_UNIT
        glass = self.glass.variables(lenses.index[:, [0, n - 2]])
        return np.hstack([lenses.curvature[:, :-1], raw, defocus, glass.reshape(-1, 4)])


def _bounded(raw: Array, least: Array, room: Array) -> Array:
    """The paper's equation 6."""
    above = _SHARPNESS * (raw - least)
    return least + (softplus(above) - softplus(above - _SHARPNESS * room)) / _SHARPNESS


@dataclass(frozen=True)
class DoubletNetwork:
    weights: Weights
    doublets: Doublets

    @classmethod
    def load(cls, source: Form | PathLike) -> Self:
        """The shipped network for "cemented" or "air-spaced" doublets, or one from a file."""
        shipped = source in ("cemented", "air-spaced")
        path = SHIPPED / f"doublets-{source}.safetensors" if shipped else source
        stored = Stored.load(path, "doublets")
        glass = BoundedGlass(**stored.group("glass"))
        return cls(stored.group("network"), Doublets(**stored.group("domain"), glass=glass))

    def infer(self, specifications: Floats, threads: int | None = None) -> LensBatch:
        """A lens for each row. One outside the trained domain is refused."""
        self._check(specifications)

        def part(rows: Floats) -> LensBatch:
            chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
            variables = np.vstack([self.doublets.variables(self.weights, one) for one in chunks])
            return self.doublets.decode(variables.astype(np.float64), rows)

        shares = np.array_split(specifications, len(specifications) // (64 * _CHUNK) + 1)
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(threads or available_threads()) as pool,
        ):
            parts = list(pool.map(part, shares))
        names = (field.name for field in fields(LensBatch))
        return LensBatch(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))

    def lens(
        self,
        efl: float,
        f_number: float,
        half_field_deg: float,
        min_thickness: ArrayLike | None = None,
        max_thickness: ArrayLike | None = None,
    ) -> Lens:
        """One doublet on model glass. Bounds are in mm, one for each surface; by default they are
        the middle of the trained ranges."""
        if not (efl > 0 and f_number > 0):
            raise InputError("efl and f_number must be positive.")
        least, room = np.split((self.doublets.low + self.doublets.high)[2:] / 2, 2)
        if any(
            b is not None and np.shape(b) != least.shape for b in (min_thickness, max_thickness)
        ):
            raise InputError(f"Thickness bounds need {len(least)} values, the last for the image.")
        least = least if min_thickness is None else np.divide(min_thickness, efl)
        room = room if max_thickness is None else np.divide(max_thickness, efl) - least
        one = self.infer(np.array([[1 / f_number, np.radians(half_field_deg), *least, *room]]))
        return one.lens(0, list(map(as_glass, one.index[0])), THREE_LINES_NM, efl)

    def _check(self, specifications: Floats) -> None:
        low, high, n = self.doublets.low, self.doublets.high, self.doublets.surfaces
        if np.shape(specifications)[1:] != low.shape:
            raise InputError(f"Specifications must be rows of {len(low)} numbers.")
        inside = ((specifications >= low - 1e-9) & (specifications <= high + 1e-9)).all(0)
        if inside.all():
            return
        ranges = [
            f"f/{1 / high[0]:.3g} to f/{1 / low[0]:.3g}",
            f"half fields of {np.degrees(low[1]):.3g}° to {np.degrees(high[1]):.3g}°",
            *(
                f"a {'least thickness' if i < n else 'thickness range'} of {low[2 + i]:g} to "
                f"{high[2 + i]:g} focal lengths after surface {i % n + 1}"
                for i in range(2 * n)
            ),
        ]
        raise InputError(f"The network was trained only for {ranges[inside.argmin()]}.")
