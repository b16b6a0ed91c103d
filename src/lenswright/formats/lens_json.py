"""Our own lens format: plain JSON data that holds its glass, and so needs no catalog."""

import math
from dataclasses import asdict
from typing import Any

from lenswright.errors import FileError
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Aperture, Field, Lens, Surface, Wavelength

FORMAT, VERSION = "lenswright-lens", 1


def lens_to_dict(lens: Lens) -> dict[str, Any]:
    """Data for `json.dumps`. A surface names its glass by its place in the list `glasses`."""
    glasses = lens.glasses

    def place(glass: Glass | None) -> int | None:
        return glasses.index(glass) if glass in glasses else None

    def surface_data(surface: Surface) -> dict[str, Any]:
        return {**vars(surface), "glass": place(surface.glass), "asphere": list(surface.asphere)}

    return {
        "format": FORMAT,
        "version": VERSION,
        "name": lens.name,
        "notes": list(lens.notes),
        "aperture": asdict(lens.aperture),
        "stop": lens.stop,
        "ray_aiming": lens.ray_aiming,
        "field_kind": lens.field_kind,
        "fields": [asdict(field) for field in lens.fields],
        "wavelengths": [asdict(wavelength) for wavelength in lens.wavelengths],
        "object_distance": None if math.isinf(lens.object_distance) else lens.object_distance,
        "object_glass": place(lens.object_glass),
        "surfaces": [surface_data(surface) for surface in lens.surfaces],
        "image": surface_data(lens.image),
        "glasses": [_glass_data(glass) for glass in glasses],
    }


def lens_from_dict(data: Any) -> Lens:
    """The lens that `lens_to_dict` described."""
    check_format(data, FORMAT, VERSION)
    values = {key: value for key, value in data.items() if key not in ("format", "version")}
    try:
        glasses = {i: _build(Glass, entry) for i, entry in enumerate(values.pop("glasses", []))}

        def glass_at(place: int | None) -> Glass | None:
            if place is not None and place not in glasses:
                raise FileError(f"The lens uses glass {place!r:.20}, which `glasses` lacks.")
            return None if place is None else glasses[place]

        def surface(entry: dict[str, Any]) -> Any:
            return _build(Surface, entry | {"glass": glass_at(entry.get("glass"))})

        distance = values.get("object_distance")
        values |= {
            "aperture": _build(Aperture, values["aperture"]),
            "surfaces": [surface(entry) for entry in values["surfaces"]],
            "image": surface(values.get("image", {})),
            "object_distance": math.inf if distance is None else distance,
            "object_glass": glass_at(values.get("object_glass")),
        }
        for key, kind in (("fields", Field), ("wavelengths", Wavelength)):
            if key in values:
                values[key] = [_build(kind, entry) for entry in values[key]]
        lens: Lens = _build(Lens, values)
    except KeyError as error:
        raise FileError(f"The lens lacks the key {error}.") from None
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FileError(f"The lens has a key or a value of the wrong kind: {error}") from None
    return lens


def check_format(data: Any, name: str, newest: int) -> None:
    """Raise unless `data` is in our format `name`, in a version that this release reads."""
    if not isinstance(data, dict) or data.get("format") != name:
        raise FileError(f'It is not in the format "{name}".')
    if data.get("version") not in range(1, newest + 1):
        raise FileError(
            f"It has version {data.get('version')!r:.20} of its format, and this release reads "
            f"up to version {newest}. Upgrade lenswright."
        )


def _glass_data(glass: Glass) -> dict[str, Any]:
    return {
        **vars(glass),
        "coefficients": list(glass.coefficients),
        "range_nm": list(glass.range_nm),
        "transmittance": [list(pair) for pair in glass.transmittance],
    }


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _build(kind: Any, entry: dict[str, Any]) -> Any:
    return kind(**{key: _frozen(value) for key, value in entry.items()})
