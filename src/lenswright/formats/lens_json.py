"""Our own lens format: plain JSON data that holds its glass, and so needs no catalog."""

import math
from dataclasses import asdict
from functools import cache
from typing import Any, TypeVar, cast

from lenswright.errors import FileError
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Lens, Surface

FORMAT, VERSION = "lenswright-lens", 1
Item = TypeVar("Item")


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
    glasses = _validated(Glass, values.pop("glasses", []))

    def glass_at(place: Any) -> Glass | None:
        if place is not None and place not in range(len(glasses)):
            raise FileError(f"The lens uses glass {place!r:.20}, which `glasses` lacks.")
        return None if place is None else glasses[int(place)]

    def with_glass(entry: Any) -> Any:
        return entry | {"glass": glass_at(entry.get("glass"))} if isinstance(entry, dict) else entry

    if isinstance(values.get("surfaces"), list):
        values["surfaces"] = [with_glass(entry) for entry in values["surfaces"]]
    if values.get("object_distance") is None:
        values["object_distance"] = math.inf
    values["object_glass"] = glass_at(values.get("object_glass"))
    values["image"] = with_glass(values.get("image", {}))
    return _validated(Lens, [values])[0]


def check_format(data: Any, name: str, newest: int) -> None:
    """Raise unless `data` is in our format `name`, in a version that this release reads."""
    if not isinstance(data, dict) or data.get("format") != name:
        raise FileError(f'It is not in the format "{name}".')
    if data.get("version") not in range(1, newest + 1):
        raise FileError(
            f"It has version {data.get('version')!r:.20} of its format, and this release reads "
            f"the numbers up to {newest}. Upgrade lenswright if the file is newer."
        )


def _glass_data(glass: Glass) -> dict[str, Any]:
    return {
        **vars(glass),
        "coefficients": list(glass.coefficients),
        "range_nm": list(glass.range_nm),
        "transmittance": [list(pair) for pair in glass.transmittance],
    }


def _validated(kind: type[Item], entries: Any) -> list[Item]:
    from pydantic import ValidationError

    try:
        items: list[Item] = _adapter(cast(Any, kind)).validate_python(entries)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, (kind.__name__.lower(), *problem["loc"][1:])))
        raise FileError(f"{place:.100}: {problem['msg']}.") from None
    return items


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid"))
