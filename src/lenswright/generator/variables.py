"""Between the transformer's outputs and lenses.

Each surface has six outputs: a shape, a thickness and four glass components. The shape is the
slope of the marginal ray after a surface that leaves glass, and the tilt of the surface where that
ray meets it otherwise. So a group's power does not hang on the errors of the groups before it.
Three solves follow: the last curvature for unit focal length, the last thickness for the paraxial
image, and the dispersions for the axial colour that the last surface's spare output asks for.
"""

import numpy as np

from lenswright.arrays import Floats
from lenswright.generator.backend import Array, like, namespace, shifted, softplus
from lenswright.generator.batch import LEAST_HEIGHT, LensBatch
from lenswright.generator.glass_models import FourLineGlass
from lenswright.generator.sequences import CEMENTED, ENTRY, EXIT, Tokens

OUTPUTS = 6
_SLOPE_UNIT, _THICKNESS_UNIT, _COLOR_UNIT = 0.5, 0.3, 2e-3


def decode(
    outputs: Array,
    tokens: Tokens,
    glass: FourLineGlass,
    pupil_diameter: Array,
    half_field_rad: Array,
) -> tuple[LensBatch, Array]:
    """Lenses and their glass components, from outputs shaped (branch, sequence, surface, output).

    Lens `branch * sequences + sequence` comes from that branch and sequence.
    """
    xp = namespace(outputs)
    shape, length, components = outputs[..., 0], outputs[..., 1], outputs[..., 2:]
    place, end = like(outputs, range(outputs.shape[2])), tokens.count[:, None] - 1
    in_glass, leaves = like(outputs, tokens.is_glass), tokens.kind == EXIT
    # A stop may stand behind the last glass, so the last curvature need not be the last surface's.
    exits = like(outputs, leaves).cumsum(-1)
    is_solved = leaves & (exits == exits[:, -1:])

    index = 1 + in_glass * (glass.indices(components)[..., 0] - 1)
    step = index - shifted(index, 1.0)
    tilt = shape * in_glass
    # n·u is what the latest exit surface set, less the bending of the surfaces since.
    since = (exits[:, :, None] == exits[:, None, :]) & (place[:, None] <= place)
    changes = xp.where(is_solved, -1.0, _SLOPE_UNIT * shape * leaves) - tilt * step
    reduced = (changes.swapaxes(0, 1) @ like(outputs, since)).swapaxes(0, 1)
    tilt = xp.where(leaves, (shifted(reduced, 0.0) - reduced) / xp.where(leaves, step, 1.0), tilt)
    slope = reduced / index

    thickness = _THICKNESS_UNIT * softplus(length) * (place < end)
    height = 1 + shifted(slope * thickness, 0.0).cumsum(-1)
    thickness = thickness + height * (place == end)

    weight = _color_weights(height, reduced, tilt, index) * in_glass
    spread = components @ like(outputs, glass.axes[:, 3] - glass.axes[:, 1])
    color = (weight * (spread + float(glass.mean[3] - glass.mean[1]))).sum(-1)
    wanted = _COLOR_UNIT * (length * (place == end)).sum(-1)
    change = weight * ((wanted - color) / ((weight * weight).sum(-1) + 1e-6))[..., None]
    components = components + change[..., None] * like(outputs, glass.dispersing)

    indices = 1 + in_glass[..., None] * (glass.indices(components) - 1)
    by_surface = (tilt / height.clip(LEAST_HEIGHT, None), thickness, indices, height, slope)
    by_lens = (tokens.count, tokens.stop, pupil_diameter, half_field_rad)
    lenses = LensBatch(
        *(one.reshape(-1, *one.shape[2:]) for one in by_surface),
        *(xp.tile(one, (len(outputs),)) for one in by_lens),
    )
    return lenses, components.reshape(-1, *components.shape[2:])


def encode(lenses: LensBatch, tokens: Tokens, glass: FourLineGlass) -> tuple[Floats, Floats]:
    """The outputs that decode to these lenses, and 1 for each output that matters, else 0."""
    in_glass, leaves = tokens.is_glass, tokens.kind == EXIT
    index, tilt = lenses.index[..., 0], lenses.curvature * lenses.height
    shape = np.where(leaves, lenses.slope / _SLOPE_UNIT, tilt)
    length = np.log(np.expm1((lenses.thickness / _THICKNESS_UNIT).clip(0.02, 300)))
    weight = _color_weights(lenses.height, lenses.slope * index, tilt, index)
    color = (weight * (lenses.index[..., 3] - lenses.index[..., 1])).sum(-1) / _COLOR_UNIT
    length[range(len(length)), tokens.count.astype(int) - 1] = color
    outputs = np.dstack([shape, length, glass.components(lenses.index)])
    is_free = (
        np.isin(tokens.kind, (ENTRY, CEMENTED))
        | (leaves.cumsum(-1) < leaves.sum(-1)[:, None]) & leaves
    )
    matters = np.dstack([is_free, lenses.surfaces_before(lenses.count), *[in_glass] * 4])
    return outputs * matters, matters.astype(np.float64)


def _color_weights(height: Array, reduced: Array, tilt: Array, index: Array) -> Array:
    """How far the focus moves forward for a unit rise of each medium's index."""
    invariant = height * (reduced + index * tilt)  # y n i, alike on both sides of a surface
    return (invariant - shifted(invariant, 0.0, -1)) / index
