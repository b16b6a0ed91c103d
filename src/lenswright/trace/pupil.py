"""From a lens's aperture and field values to the beams that enter it."""

import math
from functools import lru_cache

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens
from lenswright.trace.train import Train, beams, index_row

_CENTRE = np.zeros((2, 1))
_PROBE = 1e-4  # in pupil radii
_REMEMBERED = 64


class Entrance:
    """What every trace of one lens needs, worked out once. Get it from `entrance(lens)`."""

    def __init__(self, lens: Lens) -> None:
        self.lens = lens
        self.paraxial = first_order(lens)
        self.finite = math.isfinite(lens.object_distance)
        self._train = Train.of(lens)
        marginal = self.paraxial.marginal
        self._size = marginal.slopes[0] if self.finite else marginal.heights[0]
        #: Negative where the beam crosses the axis before the stop.
        self.stop_radius = self._find_stop_radius()
        self.train = lru_cache(_REMEMBERED)(self._train_at)
        self.beams = lru_cache(_REMEMBERED)(self._beams_of)

    def _train_at(self, wavelengths_nm: tuple[float, ...]) -> Train:
        rows = [index_row(self.lens, nm) for nm in wavelengths_nm]
        return Train(self._train.surfaces, np.array(rows))

    def _find_stop_radius(self) -> float:
        lens = self.lens
        paraxial = self.paraxial.marginal.heights[lens.stop - 1]
        if lens.aperture.kind == "stop_radius":
            return paraxial
        axial = self._paraxially_aimed(np.zeros(1))
        real = self._train.up_to(lens.stop).trace(axial, np.array([[0.0], [1.0]]))[0, 1].item()
        return float(real) if real * paraxial > 0 else paraxial

    def _beams_of(self, values: tuple[float, ...]) -> Records:
        """One BEAM a field value. It is NaN where no chief ray exists."""
        lens, goals = self.lens, np.array(values, np.float64)
        if lens.field_kind != "real_image_height":
            points = self._object_points(goals)
            return self._aimed(points) if lens.ray_aiming else self._paraxially_aimed(points)
        if lens.ray_aiming:
            return self._through_stop(-self._train.onward_from(lens.stop).angles_to(goals))
        angles = self._train.angles_to(goals, z=self.paraxial.entrance_pupil_position)
        return self._paraxially_aimed(self._seen_from_pupil(angles))

    def _object_points(self, values: Floats) -> Floats:
        """Object heights, or for an object at infinity angles in radians."""
        lens = self.lens
        if not values.any():
            return values
        if lens.field_kind == "angle":
            return self._seen_from_pupil(np.radians(values))
        unit = first_order(lens.with_fields([1.0])).chief
        if self.finite:
            return values * (unit.heights[0] - lens.object_distance * unit.slopes[0])
        return np.arctan(values * unit.slopes[0])

    def _seen_from_pupil(self, angles: Floats) -> Floats:
        if not self.finite:
            return angles
        reach = self.lens.object_distance + self.paraxial.entrance_pupil_position
        return np.where(abs(angles) < math.pi / 2, -np.tan(angles) * reach, np.nan)

    def _paraxially_aimed(self, points: Floats) -> Records:
        """Beams that fill the plane of the paraxial entrance pupil."""
        pupil, size = self.paraxial.entrance_pupil_position, self._size
        if self.finite:
            distance = self.lens.object_distance
            light = beams(len(points), y=points, z=-distance, cos=1.0, finite=1, v_size=size)
            light["v_chief"] = -points / (distance + pupil)
        else:
            sin, cos = np.sin(points), np.where(abs(points) < math.pi / 2, np.cos(points), np.nan)
            light = beams(len(points), sin=sin, cos=cos, v_size=size * cos)
            light["v_chief"] = -sin * np.where(sin, pupil, 0.0)
        light["u_size"] = size
        return light

    def _aimed(self, points: Floats) -> Records:
        front = self._train.back_from(self.lens.stop, self.lens.object_distance)
        goals = points if self.finite else -points
        return self._through_stop(front.angles_to(goals, by_angle=not self.finite))

    def _through_stop(self, angles: Floats) -> Records:
        """The beams whose chief rays, traced backwards, leave the stop's centre at these angles.

        Chief rays found from the stop need no aiming, however far the real pupil has wandered.
        """
        lens, count = self.lens, len(angles)
        front = self._train.back_from(lens.stop, lens.object_distance)
        fan = beams(count, sin=np.sin(angles), cos=np.cos(angles), finite=1)
        _, y, z, _, m, n, _ = front.trace(fan, _CENTRE)[0, :, :, 0, 0]
        light = beams(count, sin=-m, cos=n, u_size=self._size, v_size=self._size)
        if self.finite:
            light["y"], light["z"], light["finite"] = y, -lens.object_distance, 1
        else:
            light["v_chief"] = y * n - z * m
        probe = np.array([[0.0, _PROBE, 0.0], [0.0, 0.0, _PROBE]])
        x, y = self._train.up_to(lens.stop).trace(light, probe)[0, :2, :, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            light["u_size"] *= _PROBE * self.stop_radius / x[:, 1]
            light["v_size"] *= _PROBE * self.stop_radius / (y[:, 2] - y[:, 0])
        return light


class _Same:
    """A lens as a key that equals only itself. Hashing all of it takes as long as a small trace."""

    def __init__(self, lens: Lens) -> None:
        self.lens = lens

    def __hash__(self) -> int:
        return id(self.lens)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.lens is self.lens


def entrance(lens: Lens) -> Entrance:
    return _entrance(_Same(lens))


@lru_cache(16)
def _entrance(key: _Same) -> Entrance:
    return Entrance(key.lens)
