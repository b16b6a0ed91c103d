"""From a camera's image stack to one curve for each lens of the array."""

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.compiled import kernel
from lenswright.confocal.scans import MAX_SAMPLES, Scans
from lenswright.errors import MeasurementError
from lenswright.files import PathLike
from lenswright.formats.columns import ColumnStore
from lenswright.formats.images import Image, brightest_plane
from lenswright.formats.stacks import stack_frames
from lenswright.spots.grid import find_grid
from lenswright.spots.sites import array_sites


def scans_from_stack(path: PathLike, z_step_um: float, z_start_um: float = 0.0) -> Scans:
    """Read the stack twice, a frame at a time: to find the lenses, and to sum their light."""
    frames = stack_frames(path, max_frames=MAX_SAMPLES)
    brightest = next(frames).copy()
    darkest, count = brightest.copy(), 1
    for frame in frames:
        np.maximum(brightest, frame, out=brightest)
        np.minimum(darkest, frame, out=darkest)
        count += 1
    z_um = z_start_um + z_step_um * np.arange(count)
    Scans.check_positions(z_um)
    # What does not change with z, such as stray light and hot pixels, is no lens.
    plane = brightest_plane(brightest - darkest)
    brightest, darkest = brightest[plane], darkest[plane]
    swing = brightest - darkest
    try:
        grid = find_grid(swing)
    except MeasurementError:
        raise MeasurementError(
            f"{path} shows no regular array of lenses. It needs at least 3 × 3, with dark gaps "
            "between them and 4 pixels from one to the next."
        ) from None
    cells, centres = array_sites(grid)
    radius = _lit_radius(swing, grid.positions, grid.pitch_px / 2)
    ceiling = _ceiling(brightest[swing > 0])
    stuck = _collect(darkest, centres, radius, ceiling)[1]

    values = ColumnStore(len(centres))
    for frame in stack_frames(path, max_frames=MAX_SAMPLES):
        sums, saturated = _collect(frame[plane], centres, radius, ceiling)
        values.append(np.where(saturated > stuck, np.inf, sums))
    digits = len(str(cells.max()))
    names = [f"r{row:0{digits}}c{column:0{digits}}" for row, column in cells.tolist()]
    return Scans(z_um, names, values, np.hstack([cells, centres]))


def _lit_radius(image: Image, centres: Floats, limit: float) -> float:
    """The radius that holds 98% of a lens's light. Pixels beyond it add little but noise.

    Where light reaches the cell's edge, the neighbours' comes in too, so the radius is smaller.
    """
    centres = centres[:: len(centres) // 200 + 1].copy()
    radii = np.linspace(min(1.5, limit), limit, 24)
    light, area = (
        np.array([_collect(source, centres, radius, np.inf)[0].sum() for radius in radii])
        for source in (image, np.ones_like(image))
    )
    floor = (light[-1] - light[-4]) / max(area[-1] - area[-4], 1e-9)
    at_edge = floor * area[0] / light[0]
    if at_edge > 0.3:  # the lenses fill their cells
        return 0.85 * limit
    light -= area * floor
    return float(radii[np.argmax(light >= (0.98 if at_edge < 0.04 else 0.6) * light.max())])


def _ceiling(peaks: Image) -> float:
    """The sensor's top value, if the pixels' peaks pile up at one."""
    top = peaks.max()
    at_top = np.count_nonzero(peaks == top)
    just_below = np.count_nonzero(peaks >= 0.98 * top) - at_top
    full_scale = top >= 255 and np.log2(top + 1.0).is_integer()
    return float(top) if full_scale or (top >= 100 and at_top > just_below + 3) else np.inf


@kernel
def _collect(image: Image, centres: Floats, radius: float, ceiling: float) -> tuple[Floats, Ints]:
    """The light within a radius of each centre, and how many of those pixels are saturated."""
    sums, saturated = np.zeros(len(centres)), np.zeros(len(centres), np.int64)
    for lens in range(len(centres)):
        x, y = centres[lens, 0], centres[lens, 1]
        total, count = 0.0, 0
        for row in range(max(int(np.ceil(y - radius)), 0), min(int(y + radius) + 1, len(image))):
            half = np.sqrt(max(radius**2 - (row - y) ** 2, 0.0))
            for column in range(
                max(int(np.ceil(x - half)), 0), min(int(x + half) + 1, image.shape[1])
            ):
                total += image[row, column]
                count += image[row, column] >= ceiling
        sums[lens], saturated[lens] = total, count
    return sums, saturated
