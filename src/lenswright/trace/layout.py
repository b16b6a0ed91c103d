"""The records that the kernels work on.

Surfaces keep the lens's numbers: 0 is where rays start, in the coordinates of surface 1, and the
last is the image. Rays travel in bundles of `LANES`, all of one wavelength.
"""

from typing import Any

import numpy as np

from lenswright.arrays import Records

LANES = 32
MAX_ASPHERE_POWER = 60


def fields(names: str, kind: Any = np.float64, *shape: int) -> list[tuple[Any, ...]]:
    """Fields of one type and shape, for a structured dtype."""
    return [(name, kind, shape) for name in names.split()]


def zeros(shape: int | tuple[int, ...], dtype: np.dtype[Any]) -> Records:
    """Zeroed records that start on a cache line, with fields as attributes."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape).view(np.recarray)


SURFACE = np.dtype(
    fields("curvature thickness conic")
    + fields("powers", np.int64)  # how many asphere coefficients are in use
    + fields("terms", np.int64)  # how many kinds from CONIC on have derivatives
    + fields("asphere", np.float64, MAX_ASPHERE_POWER)  # of r, r², r³ and so on
)

# Rays at one surface, in its coordinates: position, direction after it, the distance from the
# surface before, and the cosines of incidence and refraction. A failed ray is NaN from there on.
HIT = np.dtype(fields("x y z l m n distance cos_in cos_out", np.float64, LANES))

# A ray is named by (u, v), its offset from a guide ray through (0, y, z) at the angle whose sine
# and cosine are given. For an object at infinity the offset is a length across the beam; for a
# finite one it is a tangent about the guide, and (0, y, z) is the object point.
BUNDLE = np.dtype(
    fields("y z sin cos", np.float64, LANES)
    + fields("pupil_x pupil_y", np.float64, LANES)  # where to meet the stop, in stop radii
    + fields("u v", np.float64, LANES)
    + fields("u_x u_y v_x v_y", np.float64, LANES)  # change of (u, v) per mm in the stop
    + fields("miss_x miss_y", np.float64, LANES)  # at the stop, in mm, after aiming
    + fields("finite", np.int64)
    # A plate after a finite object: thickness, index, and the air that stands for it in `z`.
    + fields("window window_index window_air")
    + fields("padding", np.int64, 4)
)
AIM_ITEMS = 6 * LANES  # from `u` on: all that aiming learns

# Derivatives of one quantity a ray, by a ray's position, momentum and (u, v); then scrap.
ADJOINT = np.dtype(fields("x y z l m n u v", np.float64, LANES) + fields("terms", float, 7, LANES))

# Derivatives of one quantity a ray by one surface's curvature, the thickness after it, the
# logarithm of its index ratio n/n′, its conic constant, and then its terms in r⁴, r⁶ … r²⁰.
CURVATURE, THICKNESS, RATIO, CONIC = range(4)
KINDS = CONIC + 10
# In the slot of a finite object: by the logarithms of its height and of the marginal ray's slope.
OBJECT_HEIGHT, DISTANCE, APERTURE = CURVATURE, THICKNESS, RATIO
SLOPES = np.dtype(fields("by", np.float64, KINDS, LANES))
