"""A prescription as a shop sees it: faces, elements, cement, air gaps, and the gap that focuses."""

from dataclasses import dataclass
from itertools import pairwise

from lenswright.analysis.image_space import is_afocal
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Lens
from lenswright.trace.pupil import entrance

CONTACT = 0.03  # a layer no thicker than this is cement, or no gap at all
_MAGNIFYING = 2.0  # beyond this, a lens is focused on the side of its object
_COLLIMATED_NA = 0.005


@dataclass(frozen=True)
class Layer:
    """One medium between two surfaces, with any dummy surfaces inside it. The object is 0."""

    front: int
    back: int
    glass: Glass | None
    thickness: float


@dataclass(frozen=True)
class Parts:
    # Each face is one surface, or the two sides of a layer of cement. A group is mounted whole.
    groups: tuple[tuple[tuple[int, ...], ...], ...]
    elements: tuple[Layer, ...]
    air_gaps: tuple[Layer, ...]
    cover: tuple[Layer, ...]  # glass that lies on the object or the image, and is not the shop's
    focus: int | None  # the surface whose thickness focuses. None for an afocal lens


def parts(lens: Lens) -> Parts:
    layers = _layers(lens)
    at_object = _focuses_at_object(lens)
    outwards = layers[::-1] if at_object else layers
    place = _working_distance(lens, outwards, at_object)
    beyond, working = outwards[place + 1 :], outwards[place]
    covered = all(layer.glass or abs(layer.thickness) <= CONTACT for layer in beyond)
    cover = beyond if covered and not (is_afocal(lens) and not at_object) else []
    own = [layer for layer in layers if layer not in cover]
    groups, elements, air_gaps = [[[own[0].back]]] if len(own) > 1 else [], [], []
    for before, layer, after in zip(own, own[1:], own[2:], strict=False):
        if before.glass and after.glass and layer != working and _is_cement(lens, layer):
            groups[-1][-1].append(layer.back)
        elif layer.glass and layer != working:
            groups[-1].append([layer.back])
            elements.append(layer)
        else:
            groups.append([[layer.back]])
            air_gaps += [] if layer == working else [layer]
    focus = working.front if at_object else None if is_afocal(lens) else working.back - 1
    return Parts(
        tuple(tuple(map(tuple, group)) for group in groups),
        tuple(elements),
        tuple(air_gaps),
        tuple(layer for layer in cover if layer.glass and layer.thickness),
        focus,
    )


def _layers(lens: Lens) -> list[Layer]:
    media = lens.media
    gaps = [lens.object_distance, *(surface.thickness for surface in lens.surfaces)]
    faces = [s for s in range(1, len(media)) if media[s] != media[s - 1]]
    return [
        Layer(front, back, media[front], sum(gaps[front:back]))
        for front, back in pairwise([0, *faces, len(media)])
    ]


def _focuses_at_object(lens: Lens) -> bool:
    """A microscope or projector is focused where its cone is fast, and not at its far image."""
    paraxial = entrance(lens).paraxial
    before, after = (abs(paraxial.indices[i] * paraxial.marginal.slopes[i]) for i in (0, -1))
    return before > max(_MAGNIFYING * after, _COLLIMATED_NA)


def _working_distance(lens: Lens, outwards: list[Layer], at_object: bool) -> int:
    """Which of the layers beyond the last curved face is the air or liquid that can be varied."""
    shapes = (lens.surfaces[(one.back if at_object else one.front) - 1] for one in outwards[1:])
    curved = [i for i, shape in enumerate(shapes, 1) if shape.curvature or any(shape.asphere)]
    first = max(curved, default=0)
    free = [
        i
        for i in range(len(outwards) - 1, first - 1, -1)
        if outwards[i].thickness > CONTACT and not (i == first and outwards[i].glass)
    ]
    indices = lens.indices()
    return min(free, key=lambda i: indices[outwards[i].front], default=len(outwards) - 1)


def _is_cement(lens: Lens, layer: Layer) -> bool:
    front, back = (lens.surfaces[s - 1].curvature for s in (layer.front, layer.back))
    return abs(layer.thickness) <= CONTACT and abs(front - back) <= 1e-3 * abs(front)
