"""A row of surfaces in the kernels' records, and the calls that run the kernels on it."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.compiled import available_threads
from lenswright.errors import LensError
from lenswright.lens.prescription import Lens
from lenswright.trace.beam_kernels import BEAM, QUANTITIES, find_angles, trace_bundles
from lenswright.trace.layout import BUNDLE, HIT, LANES, MAX_ASPHERE_POWER, SURFACE, zeros

_STEPS_PER_THREAD = 300_000  # rays times surfaces: less work than this does not repay a thread


def beams(count: int, **values: Any) -> Records:
    """Records of BEAM with these fields set, and the rest 0."""
    records = np.zeros(count, BEAM)
    for name, value in values.items():
        records[name] = value
    return records


@dataclass(frozen=True)
class Train:
    """Surfaces from where rays start to where they end."""

    surfaces: Records
    indices: Floats  # after each surface, shaped (wavelength, surface)

    @classmethod
    def of(cls, lens: Lens) -> Self:
        """The whole lens at its primary wavelength."""
        surfaces = np.zeros(len(lens.surfaces) + 2, SURFACE)
        shapes = (*lens.surfaces, lens.image)
        for name in ("curvature", "thickness", "conic"):
            surfaces[name][1:] = [getattr(shape, name) for shape in shapes]
        for number, shape in enumerate(shapes, 1):
            powers = max((i for i, term in enumerate(shape.asphere, 1) if term), default=0)
            if powers > MAX_ASPHERE_POWER:
                raise LensError(
                    f"Surface {number} has an aspheric term in r^{powers}. Real rays are traced "
                    f"up to r^{MAX_ASPHERE_POWER}: refit the surface with fewer terms."
                )
            if powers:
                surfaces["powers"][number] = powers
                surfaces["asphere"][number, :powers] = shape.asphere[:powers]
        return cls(surfaces, np.array([index_row(lens, lens.wavelengths[0].nm)]))

    def up_to(self, number: int) -> "Train":
        return Train(self.surfaces[: number + 1], self.indices[:, : number + 1].copy())

    def onward_from(self, number: int) -> "Train":
        """The part that rays meet when they start at this surface's vertex, just before it."""
        surfaces = self.surfaces[number - 1 :].copy()
        surfaces["thickness"][0] = 0.0
        return Train(surfaces, self.indices[:, number - 1 :].copy())

    def back_from(self, number: int, object_distance: float) -> "Train":
        """The mirror image of the part before this surface, to surface 1 or a finite object."""
        order = np.arange(number, 0 if np.isinf(object_distance) else -1, -1)
        before = np.maximum(order - 1, 0)
        surfaces = self.surfaces[order]
        surfaces["curvature"] *= -1
        surfaces["asphere"] *= -1
        surfaces["thickness"] = np.where(
            before, self.surfaces["thickness"][before], object_distance
        )
        return Train(surfaces, np.ascontiguousarray(self.indices[:, before]))

    def angles_to(self, goals: Floats, *, by_angle: bool = False, z: float = 0.0) -> Floats:
        """The angles at (0, 0, z) of the rays that end at these heights, or at these angles."""
        angles = np.array(goals, np.float64)
        path = _scratch.path(len(self.surfaces))
        find_angles(self.surfaces, self.indices[0], z, by_angle, angles, path)
        return angles

    def trace(
        self,
        light: Records,
        pupil: Floats,
        *,
        stop: int = 0,
        stop_radius: float = 1.0,
        every_surface: bool = False,
        threads: int | None = None,
    ) -> Floats:
        """Rays shaped (surface, quantity, field, wavelength, ray), for a `pupil` (field, 2, ray).

        Only the last surface is kept, unless `every_surface` is set.
        """
        count, depth = pupil.shape[-1], len(self.surfaces)
        padded = np.zeros((len(light), 2, -(-count // LANES) * LANES))
        padded[..., :count] = pupil
        kept = depth if every_surface else 1
        out = np.empty((kept, QUANTITIES, len(light), len(self.indices), padded.shape[-1]))
        jobs = out[0, 0].size // LANES

        def run(first: int, last: int) -> None:
            job = (self.surfaces, self.indices, light, padded, stop, stop_radius)
            trace_bundles(*job, _scratch.bundle, _scratch.path(depth), out, first, last)

        workers = min(threads or available_threads(), jobs * LANES * depth // _STEPS_PER_THREAD)
        if workers > 1:
            cuts = np.linspace(0, jobs, 4 * workers + 1).astype(int).tolist()
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(run, cuts, cuts[1:]))
        else:
            run(0, jobs)
        return out[..., :count]


def index_row(lens: Lens, wavelength_nm: float) -> Sequence[float]:
    """The index after each surface. The image refracts nothing."""
    indices = lens.indices(wavelength_nm)
    return [*indices, indices[-1]]


class _Scratch(threading.local):
    """A thread's working records. Making them takes longer than a small trace."""

    def __init__(self) -> None:
        # Numba takes ten times as long to recognise a record array as a plain one.
        self.bundle = np.asarray(zeros(1, BUNDLE))
        self._path = np.asarray(zeros(0, HIT))

    def path(self, depth: int) -> Records:
        if len(self._path) < depth:
            self._path = np.asarray(zeros(2 * depth, HIT))
        return self._path


_scratch = _Scratch()
