"""The lens in section: the outlines and rays of a layout drawing."""

from dataclasses import dataclass

import numpy as np

from lenswright.analysis.apertures import clear_semi_diameters
from lenswright.analysis.image_space import sag
from lenswright.analysis.sampling import Coverage, Fields, checked_count, coverage
from lenswright.arrays import Floats
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Lens, Surface
from lenswright.trace.rays import as_fields, stop_radius, trace_rays

_PROFILE = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 41))  # denser where a deep face is steep
_LEAD_IN = 0.1  # the share of the lens's size over which arriving rays are drawn


@dataclass(frozen=True)
class Element:
    glass: Glass
    outline: Floats  # points (z, y) round it


@dataclass(frozen=True)
class Layout:
    """Points are (z, y), with z from the vertex of surface 1."""

    over: Coverage
    elements: tuple[Element, ...]
    stop: tuple[float, float]  # its upper edge
    image: Floats
    rays: Floats  # of the primary wavelength, shaped (field, ray, point, 2); NaN once failed


def layout(lens: Lens, fields: Fields = None, *, rays: int = 3) -> Layout:
    """Faces reach their stated semi-diameters, or else the rays', and end in flat rims."""
    points, shapes = as_fields(lens, fields), (*lens.surfaces, lens.image)
    vertices = np.cumsum([0.0, *(surface.thickness for surface in lens.surfaces)])
    needed = np.nan_to_num(clear_semi_diameters(lens, points), nan=stop_radius(lens))
    faces = [_face(*face) for face in zip(shapes, vertices, needed, strict=True)]
    media = lens.media
    bounds = [i for i in range(len(lens.surfaces)) if media[i] != media[i + 1]]
    elements = tuple(
        Element(glass, _outline(faces[front], faces[back]))
        for front, back in zip(bounds, [*bounds[1:], len(lens.surfaces)], strict=False)
        if (glass := media[front + 1])
    )
    radius = stop_radius(lens)
    edge = vertices[lens.stop - 1] + np.nan_to_num(sag(shapes[lens.stop - 1], np.array(radius)))
    size = max(np.ptp(vertices), 2 * needed.max())
    paths = _paths(lens, points, checked_count("rays", rays), vertices, [*bounds, -1], size)
    return Layout(coverage(lens, points), elements, (float(edge), radius), faces[-1], paths)


def _face(surface: Surface, vertex: float, needed: float) -> Floats:
    height = surface.semi_diameter or needed
    bend = (1 + surface.conic) * surface.curvature**2
    if bend * height**2 >= 1:
        height = (1 - 1e-9) / np.sqrt(bend)
    return np.column_stack([vertex + sag(surface, height * _PROFILE), height * _PROFILE])


def _outline(front: Floats, back: Floats) -> Floats:
    top = max(front[-1, 1], back[-1, 1])
    corners = np.array([[front[-1, 0], top], [back[-1, 0], top]])
    return np.vstack([front, corners, back[::-1], corners[::-1] * [1, -1]])


def _paths(
    lens: Lens, fields: Fields, count: int, vertices: Floats, bends: list[int], size: float
) -> Floats:
    """Rays from the object, or from a little before the lens, through the surfaces that bend."""
    fan, primary = np.linspace(-1, 1, count), [lens.wavelengths[0].nm]
    hits = trace_rays(lens, 0.0, fan, fields=fields, wavelengths_nm=primary, hits=True).hits
    assert hits
    z, y = hits.z[:, :, 0] + np.append(0.0, vertices)[:, None, None], hits.y[:, :, 0]
    points = np.stack([z, y], axis=-1)
    start, rest = points[0], points[1:][bends]
    if not 0 <= lens.object_distance <= size:
        heading = np.stack([hits.cos_z[0, :, 0], hits.cos_y[0, :, 0]], axis=-1)
        front = min(vertices.min(), np.fmin.reduce(rest[0, ..., 0], axis=None, initial=0.0))
        # Rays start on one plane, but for those so steep that they would leave the page.
        back = (rest[0, ..., :1] - front + _LEAD_IN * size) / np.maximum(heading[..., :1], 1e-9)
        start = rest[0] - np.where(heading[..., :1] > 0.7, back, _LEAD_IN * size) * heading
    return np.moveaxis(np.concatenate([start[None], rest]), 0, 2)
