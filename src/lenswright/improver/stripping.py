"""A user's lens cut down to the surfaces that the optimiser works on, and put together again."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lenswright.analysis.apertures import vignetted
from lenswright.analysis.image_space import is_afocal
from lenswright.analysis.sampling import field_sweep
from lenswright.analysis.tolerance_parts import parts
from lenswright.errors import LensError
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Field, Lens, Surface
from lenswright.optimize.layout import MAX_PLATE_FACES
from lenswright.trace.rays import trace_rays

MAX_SURFACES = 52  # with room for plates, and for what a search inserts
_WIDEST_DEG = 80
_SLIVER = 0.15  # of the stop's area
_FARTHEST = 1e6  # in mm: an object beyond it is at infinity
_LEAST_HEIGHT = 0.005  # of the axial beam on a surface over that on the first, as in the optimiser


@dataclass(frozen=True)
class Stripped:
    """Both lenses aim real rays, and have fields in object space, from the axis outwards."""

    whole: Lens  # with its dummy surfaces
    lens: Lens  # without any but a stop in air
    places: tuple[int, ...]  # where in `whole.surfaces` each surface of `lens` is
    numbers: tuple[int, ...]  # the user's, of each surface of `whole`
    plate_faces: int
    notes: tuple[str, ...]

    @property
    def last(self) -> int:
        """The surface of `lens` that the working distance follows."""
        return len(self.lens.surfaces) - self.plate_faces

    def number(self, surface: int) -> int:
        """The user's number for a surface of `lens`, which counts from 0."""
        return self.numbers[self.places[surface]]

    def restored(self, lens: Lens) -> Lens:
        """With the dummy surfaces back in their gaps, if it is of the same form as `self.lens`."""
        if _form(lens) != _form(self.lens):
            return lens
        given = self.whole.surfaces
        surfaces = list(given[: self.places[0]])
        distance = lens.object_distance - sum(one.thickness for one in surfaces)
        if lens.object_distance == self.lens.object_distance:
            distance = self.whole.object_distance
        for new, (a, b) in zip(lens.surfaces, pairwise([*self.places, len(given)]), strict=True):
            shares = _shared_out(new.thickness, [one.thickness for one in given[a:b]])
            shapes = zip([new, *given[a + 1 : b]], shares, strict=True)
            surfaces += [replace(one, thickness=t, glass=new.glass) for one, t in shapes]
        stop = self.places[lens.stop - 1] + 1
        return replace(lens, surfaces=tuple(surfaces), stop=stop, object_distance=distance)


def strip(given: Lens) -> Stripped:
    """Raises LensError, naming the cause, for a lens of a kind that cannot be improved."""
    _refuse_unfit(given)
    notes: list[str] = []
    lens, numbers = _without_cement(_in_object_space(given, notes), notes)
    lens = _with_real_stop(lens, numbers, notes)
    whole = _as_vignetted(lens, notes)
    media, gaps = whole.media, [surface.thickness for surface in whole.surfaces]
    places = [s for s in range(len(gaps)) if media[s] != media[s + 1] or s == whole.stop - 1]
    surfaces = [
        replace(whole.surfaces[a], thickness=sum(gaps[a:b]))
        if media[a] != media[a + 1]
        else Surface(thickness=sum(gaps[a:b]))
        for a, b in pairwise([*places, len(gaps)])
    ]
    lens = replace(
        whole,
        surfaces=tuple(surfaces),
        stop=places.index(whole.stop - 1) + 1,
        object_distance=whole.object_distance + sum(gaps[: places[0]]),
    )
    stripped = Stripped(whole, lens, tuple(places), numbers, _plate_faces(lens), tuple(notes))
    _refuse_out_of_range(stripped)
    return stripped


def _refusal(cause: str, remedy: str = "") -> LensError:
    return LensError(f"This lens cannot be improved: {cause}. {remedy}".strip())


def _refuse_unfit(lens: Lens) -> None:
    reverse = "Enter it the other way round, with the light coming from its far side."
    if lens.object_glass:
        raise _refusal(f"its object is immersed, in {lens.object_glass}", reverse)
    if not lens.glasses:
        raise _refusal("it has no glass")
    if is_afocal(lens) and math.isfinite(lens.object_distance):
        raise _refusal("its image lies at infinity", reverse)
    if is_afocal(lens) or not abs(lens.efl) < _FARTHEST / 10:
        raise _refusal("it is afocal", "Add the lens that focuses its light.")
    if lens.image.curvature or any(lens.image.asphere):
        raise _refusal("its image surface is curved", "Make it flat.")
    marginal = first_order(lens).marginal
    curved = [s for s, one in enumerate(lens.surfaces) if one.curvature or any(one.asphere)]
    heights = np.array(marginal.heights)[curved]
    if (crossed := np.flatnonzero(heights / heights[0] <= _LEAST_HEIGHT)).size:
        raise _refusal(
            f"the light comes to a focus inside it, at or before surface {curved[crossed[0]] + 1}",
            "Improve the parts on either side of that focus one at a time.",
        )
    if lens.efl < 0:
        raise _refusal(f"its focal length is negative ({lens.efl:.5g} mm)")
    if marginal.slopes[-1] * heights[0] >= 0:
        raise _refusal("it forms no real image of its object")


def _refuse_out_of_range(stripped: Stripped) -> None:
    lens, last = stripped.lens, stripped.last
    if lens.object_distance <= 0:
        raise _refusal("its object is virtual, or lies on the first surface")
    if last > MAX_SURFACES or stripped.plate_faces > MAX_PLATE_FACES:
        raise _refusal(
            f"it has {last} surfaces and {stripped.plate_faces} faces of plates behind them, and "
            f"the limits are {MAX_SURFACES} and {MAX_PLATE_FACES}"
        )


def _in_object_space(lens: Lens, notes: list[str]) -> Lens:
    """The same beams, stated by what does not depend on the glass, with the axis first."""
    fields = lens.fields
    if len({abs(field.value) for field in fields} - {0}) == 1:
        fields = field_sweep(lens, 2)[1:]
        fields += (replace(field_sweep(lens, 11)[7], value=0.707 * fields[0].value),)
    values, primary = [0.0, *(field.value for field in fields)], [lens.wavelengths[0].nm]
    hits = trace_rays(lens, 0, [0, 1], fields=values, wavelengths_nm=primary, hits=True).hits
    assert hits
    paraxial, is_near = first_order(lens), lens.object_distance < _FARTHEST
    heights, sines = hits.y[0, :, 0], hits.cos_y[0, :, 0]
    if lens.field_kind == ("object_height" if is_near else "angle"):
        points = np.array(values)
    else:
        points = heights[:, 0] if is_near else np.degrees(np.arcsin(sines[:, 0]))
    if np.isnan(points).any():
        raise _refusal("the chief ray of one of its fields fails", "State a smaller field.")
    if not is_near and (widest := abs(points).max()) > _WIDEST_DEG:
        raise _refusal(f"its half field is {widest:.4g}°, and the limit is {_WIDEST_DEG}°")
    found = {
        float(f"{abs(point):.8g}"): replace(one, decenter_y=one.decenter_y * float(np.sign(point)))
        for point, one in zip(points[1:], fields, strict=True)
        if one.value
    }
    if is_near:
        kind, size = "object_na", abs(math.sin(math.atan(paraxial.marginal.slopes[0])))
    else:
        kind, size = "entrance_pupil", paraxial.entrance_pupil_diameter
    if lens.aperture.kind == "stop_radius" and lens.ray_aiming and np.isfinite(heights[0, 1]):
        size = float(abs(sines[0, 1] if is_near else 2 * heights[0, 1]))
    if not lens.ray_aiming and found and lens.stop > 1:
        notes.append("The file does not aim rays. Here they fill the real stop, before and after.")
    return replace(
        lens,
        aperture=replace(lens.aperture, kind=kind, value=size),  # type: ignore[arg-type]
        fields=(Field(0.0), *(replace(one, value=v) for v, one in sorted(found.items()))),
        field_kind="object_height" if is_near else "angle",
        object_distance=lens.object_distance if is_near else math.inf,
        ray_aiming=True,
    )


def _without_cement(lens: Lens, notes: list[str]) -> tuple[Lens, tuple[int, ...]]:
    """Each joint as one surface, and the numbers of the surfaces that are left."""
    faces = (face for group in parts(lens).groups for face in group)
    layers = [number for face in faces for number in range(face[0], face[-1])]
    if layers:
        notes.append(
            f"The cement after surface {', '.join(map(str, layers))} is left out, before and "
            "after, so the later surfaces of the result have lower numbers."
        )
    numbers = tuple(n for n in range(1, len(lens.surfaces) + 1) if n not in layers)
    stop = 1 + sum(number < lens.stop for number in numbers)
    return replace(lens, surfaces=tuple(lens.surfaces[n - 1] for n in numbers), stop=stop), numbers


def _with_real_stop(lens: Lens, numbers: tuple[int, ...], notes: list[str]) -> Lens:
    """A stop that could not be built goes to the face where the chief ray is nearest the axis."""
    media, stop = lens.media, lens.stop - 1
    faces = [s for s in range(len(lens.surfaces)) if media[s] != media[s + 1]]
    vertices = np.cumsum([0.0, *(surface.thickness for surface in lens.surfaces)])
    in_order = all((vertices[s] - vertices[stop]) * (s - stop) >= -1e-9 for s in faces)
    if stop in faces or (in_order and not media[stop]):
        return lens
    paraxial = first_order(lens.with_fields([1.0]))
    chief, marginal = paraxial.chief.heights, paraxial.marginal.heights
    face = min(faces, key=lambda s: abs(chief[s]) / (abs(marginal[s]) or 1e-30))
    notes.append(
        f"The stop, surface {numbers[stop]}, lies within or beyond the glass next to it. Surface "
        f"{numbers[face]} is the stop instead, before and after."
    )
    return replace(lens.with_surface(lens.stop, semi_diameter=None), stop=face + 1)


def _as_vignetted(lens: Lens, notes: list[str]) -> Lens:
    """With factors for what its semi-diameters cut off the axis, and an aperture that passes."""
    axial = vignetted(replace(lens, fields=lens.fields[:1])).fields[0]
    if (share := 1 - axial.compress_y) < 1:
        if trace_rays(lens, 0.0, 1.0, fields=[0.0]).passed.all():
            notes.append(
                f"The stated semi-diameters pass only {share:.0%} of the stated aperture's width. "
                "The aperture is kept, before and after."
            )
        else:
            notes.append(f"Rays of the stated aperture fail, so it is cut to {share:.0%}.")
            lens = lens.with_aperture(lens.aperture.kind, share * lens.aperture.value)
    fields = [Field(0.0)]
    for field in lens.fields[1:]:
        # Near the image a whole beam can graze a semi-diameter that was rounded down.
        for room in (1.0, 1.03):
            sizes = (one.semi_diameter and room * one.semi_diameter for one in lens.surfaces)
            wider = tuple(map(_with_size, lens.surfaces, sizes))
            cut = vignetted(replace(lens, surfaces=wider, fields=(field,))).fields[0]
            if (1 - cut.compress_x) * (1 - cut.compress_y) > _SLIVER:
                break
        fields.append(_within_stop(cut))
    return replace(lens, fields=tuple(fields))


def _with_size(surface: Surface, semi_diameter: float | None) -> Surface:
    return replace(surface, semi_diameter=semi_diameter)


def _within_stop(field: Field) -> Field:
    """Factors that made up for paraxial aiming would overfill the stop.

    So would the sides of an ellipse that is as wide as the beam, and lies off the stop's centre.
    """
    half = 1 - field.compress_y
    low, high = max(field.decenter_y - half, -1.0), min(field.decenter_y + half, 1.0)
    if high <= low:
        return Field(field.value)
    # The widest ellipse in the unit circle that has this top and this bottom.
    widest = (math.sqrt((1 + high) * (1 - low)) + math.sqrt((1 - high) * (1 + low))) / 2
    narrower, lower = max(field.compress_x, 1 - widest, 0.0), 1 - (high - low) / 2
    return Field(field.value, 1.0, narrower, lower, 0.0, (high + low) / 2)


def _plate_faces(lens: Lens) -> int:
    """The working distance is the first space of the least index behind the curves and the stop."""
    surfaces, indices = lens.surfaces, lens.indices()[1:]
    curved = [s for s, one in enumerate(surfaces) if one.curvature or any(one.asphere)]
    behind = range(max([*curved, lens.stop - 1]), len(surfaces))
    spaces = [s for s in behind if surfaces[s].thickness] or [behind[-1]]
    if len(spaces) > 1 and spaces[0] in curved and surfaces[spaces[0]].glass:
        del spaces[0]  # the last element
    return len(surfaces) - 1 - min(spaces, key=indices.__getitem__)


def _form(lens: Lens) -> tuple[int, list[bool]]:
    return lens.stop, [glass is None for glass in lens.media]


def _shared_out(gap: float, pieces: list[float]) -> list[float]:
    """The longest piece takes up the change, or all do where it is too short for that."""
    if gap == sum(pieces):
        return pieces
    longest = pieces.index(max(pieces))
    others = sum(pieces[:longest]) + sum(pieces[longest + 1 :])
    if others > max(gap, 0) and min(pieces) >= 0:
        return [piece * gap / sum(pieces) for piece in pieces]
    return [*pieces[:longest], gap - others, *pieces[longest + 1 :]]
