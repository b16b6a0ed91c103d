"""Whether another program's ray aiming is likely to find the rays that ours does."""

from dataclasses import replace

import numpy as np

from lenswright.designer.stages import SCORED_FIELDS
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import trace_rays

_MOST_STRETCH = 1.6  # of the entrance pupil, from one part of a beam to another


def is_easy_to_aim(lens: Lens) -> bool:
    """False for a very uneven pupil, or where a false chief ray lies in wait.

    Aimers commonly guess a linear pupil, and start each field from the ray of the one before. From
    there Newton's method can settle on a ray that reaches the stop by way of surfaces which have
    crossed, outside the glass.
    """
    fields = lens.fields[-1].value * np.array(SCORED_FIELDS)
    if not fields[-1]:
        return True
    primary, pupil = [lens.wavelengths[0].nm], lens.aperture.value
    fan = trace_rays(
        lens, 0, np.linspace(-1, 1, 9), fields=fields, wavelengths_nm=primary, hits=True
    )
    assert fan.hits
    slope = fan.hits.cos_y[0, :, 0] / fan.hits.cos_z[0, :, 0]
    entry = fan.hits.y[0, :, 0] - fan.hits.z[0, :, 0] * slope  # at the first vertex
    spacing = np.diff(entry)
    if not (spacing.max(axis=1) < _MOST_STRETCH * spacing.min(axis=1)).all():
        return False
    if np.isfinite(lens.object_distance):
        return True  # the false chief ray below is known only for an object at infinity

    tangent = slope[:, 4]
    chief = entry[:, 4, None]
    # The last field's chief ray, turned about a point one pupil diameter in front of the lens.
    offset = chief[:-1] + pupil * np.diff(tangent)[:, None] - chief[1:]
    heights = chief[1:] + np.linspace(0, 1, 33) * offset
    pupil_y = (heights + first_order(lens).entrance_pupil_position * tangent[1:, None]) / (
        pupil / 2
    )
    unaimed = replace(lens, ray_aiming=False)
    rays = trace_rays(unaimed, 0, pupil_y, fields=fields[1:], wavelengths_nm=primary, hits=True)
    assert rays.hits
    in_stop = rays.hits.y[lens.stop, :, 0]
    is_monotonic = (np.diff(in_stop) * offset >= 0).all(axis=1)
    return bool((is_monotonic | np.isnan(in_stop[:, -1])).all())
