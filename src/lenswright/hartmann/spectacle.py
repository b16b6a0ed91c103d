"""A thick toric spectacle lens, traced exactly. It shares no formula with the measurement."""

from dataclasses import dataclass, replace

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import InputError
from lenswright.hartmann.bench import usual_front_surface_d, usual_thickness
from lenswright.hartmann.prescription import Prescription

# A progressive's power rises by its addition over this many mm, downwards.
_CORRIDOR = 14.0
_EXACT = 1e-5  # in dioptres and cm/m
_TOO_STEEP = (
    "This lens is too steep to simulate over the plate and the support ring. Give less power or "
    "prism, a higher index, or a smaller plate."
)


@dataclass(frozen=True)
class SpectacleLens:
    """A spherical front and a toric back. The back vertex is the origin; light runs along +z."""

    index: float
    thickness: float
    front_curvature: float
    back_curvature: Floats  # 2 × 2
    wedge: Floats  # the front surface's slope on the axis
    addition: float = 0.0

    @classmethod
    def made_to(
        cls,
        order: Prescription,
        index: float = 1.6,
        base_change_d: float = 0.0,
        addition: float = 0.0,
    ) -> "SpectacleLens":
        """The lens whose power and prism at the back vertex are exactly those ordered."""
        order = order.in_minus_cylinder()
        if not 1.3 <= index <= 2.2 or max(order.sphere, -order.sphere - order.cylinder) > 30:
            raise InputError("The simulator takes powers within ±30 D and an index of 1.3 to 2.2.")
        per_dioptre = 1e-3 / (index - 1)
        front = usual_front_surface_d(order.sphere, order.cylinder) + base_change_d
        thickness = usual_thickness(order.sphere, index)
        lens = cls(index, thickness, front * per_dioptre, np.zeros((2, 2)), np.zeros(2), addition)
        prism = np.array([order.prism_x, order.prism_y]) / 100
        entries = 1e-3 * np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])
        entry = np.zeros(2)
        for _ in range(60):
            points, slopes = lens.trace(entry + entries, 0.0)
            stretch, bend = points[1:3] - points[3:], slopes[1:3] - slopes[3:]
            power = -1e3 * np.linalg.solve(stretch, bend)
            excess = (power + power.T) / 2 - order.power_matrix
            if max(np.abs(excess).max(), 100 * np.abs(slopes[0] - prism).max()) < _EXACT:
                return lens
            entry = entry - points[0]
            lens = replace(
                lens,
                back_curvature=lens.back_curvature + excess * per_dioptre,
                wedge=lens.wedge + (slopes[0] - prism) / (index - 1),
            )
        raise InputError(_TOO_STEEP)

    def rest_height(self, support_radius: float) -> float:
        """How far the back vertex stands above a ring that the lens rests on."""
        curvature = np.linalg.eigvalsh(self.back_curvature).max()
        return float(_sag(np.array([[support_radius, 0]]), curvature * np.eye(2))[0])

    def trace(self, entries: Floats, z: float) -> tuple[Floats, Floats]:
        """Rays that arrive parallel to the axis: where they cross a plane, and their slopes."""

        def front(points: Floats) -> Floats:
            sphere = _sag(points, self.front_curvature * np.eye(2))
            return np.asarray(sphere + points @ self.wedge - self.thickness)

        def back(points: Floats) -> Floats:
            x, y = points.T
            rate = 1e-3 * self.addition / _CORRIDOR / (self.index - 1)
            return np.asarray(_sag(points, self.back_curvature) + rate * (y**3 / 6 + x**2 * y / 2))

        rays = np.tile([0.0, 0.0, 1.0], (len(entries), 1))
        points, depth = entries, front(entries)
        for surface, ratio in ((front, 1 / self.index), (back, self.index)):
            for _ in range(6):
                step = surface(points) - depth
                points, depth = points + step[:, None] * rays[:, :2] / rays[:, 2:], depth + step
            tilts = [(surface(points - h) - surface(points + h)) / 2e-4 for h in 1e-4 * np.eye(2)]
            normals = np.column_stack([*tilts, np.ones(len(points))])
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            cos_in = (rays * normals).sum(axis=1, keepdims=True)
            cos_out = _cosine(ratio**2 * (1 - cos_in**2))
            rays = ratio * rays + (cos_out - ratio * cos_in) * normals
        slopes = rays[:, :2] / rays[:, 2:]
        return points + (z - depth)[:, None] * slopes, slopes


def _sag(points: Floats, curvature: Floats) -> Floats:
    bent = points @ curvature
    return np.asarray((bent * points).sum(axis=1) / (1 + _cosine((bent**2).sum(axis=1))))


def _cosine(sine_squared: Floats) -> Floats:
    """Past 1, a ray has missed its surface or been totally reflected."""
    if not (sine_squared < 1).all():
        raise InputError(_TOO_STEEP)
    return np.sqrt(1 - sine_squared)
