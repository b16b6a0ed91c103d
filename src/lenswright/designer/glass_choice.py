"""The glass that a specification lets a design choose from."""

import math

from lenswright.designer.spec import Spec
from lenswright.designer.spec_tables import Plate
from lenswright.errors import InfeasibleError, InputError
from lenswright.formats.agf import read_agf
from lenswright.glass.catalog import Catalog
from lenswright.glass.glass import Glass
from lenswright.optimize.layout import MAX_GLASSES, SLOTS

# N-K5 has a cover slip's index, and unlike D263 it is in every program's catalog.
_COVER_SLIP, _WINDOW = "schott:N-K5", "schott:N-BK7"
_CLEAR_NM = (400.0, 1700.0)  # where optical glass is taken to transmit if its maker does not say
_MOST = MAX_GLASSES - SLOTS - 16  # the table also holds air, plates and a lens's own glass


def plate_glass_name(spec: Spec, plate: Plate) -> str:
    return plate.glass or (_COVER_SLIP if spec.microscope else _WINDOW)


def choose_glasses(
    spec: Spec, limits: dict[str, float], catalog: Catalog, fixed: list[Glass]
) -> list[Glass]:
    """Each with indices of its own. `fixed` is glass that will be in the same lens file."""
    spelled = {pattern.rpartition(":")[2].strip().upper() for pattern in spec.glasses or ()}
    selected = _selected(spec, catalog)
    makers = {glass.maker for glass in (*selected, *fixed)}
    # Grades of one glass have the same indices: keep the cheapest, then the plainest name.
    selected.sort(key=lambda glass: (glass.relative_cost or math.inf, len(glass.name)))
    least, distinct = limits["min_transmittance_percent"] / 100, dict[tuple[float, ...], Glass]()
    for glass in selected:
        is_own = glass.maker in catalog.added_makers
        if glass.name.upper() in spelled or (
            _transmits(glass, spec.wavelengths, least)
            and (is_own or catalog.is_portable(glass, makers))
        ):
            distinct.setdefault(tuple(map(glass.index, spec.wavelengths)), glass)
    glasses = list(distinct.values())
    if not glasses:
        raise InfeasibleError(
            f"None of the glasses transmits from {min(spec.wavelengths):g} to "
            f"{max(spec.wavelengths):g} nm, by its maker's data. Narrow the wavelengths, allow "
            "more glass, or spell out the names of those that you trust."
        )
    if "max_glass_cost" in limits:
        glasses = _affordable(glasses, limits["max_glass_cost"], spec.element_range[0])
    if len(glasses) == 1 and max(spec.sequence or [1]) > 1:
        raise InfeasibleError("sequence has a cemented group, but glasses allows only one glass.")
    if len(glasses) > _MOST:
        raise InputError(f"glasses selects more than {_MOST} glasses. Choose fewer.")
    return glasses


def _selected(spec: Spec, catalog: Catalog) -> list[Glass]:
    if spec.glasses or not spec.catalogs:
        patterns = spec.glasses or ("any",)
        own = catalog.added_makers if "any" in map(str.lower, patterns) else ()
        selected = catalog.select([*patterns, *own], spec.exclude_glasses)
        must_be_priced = spec.goal == "as-built" and not spec.glasses
        return [glass for glass in selected if glass.relative_cost or not must_be_priced]
    # The bundled glass of the same maker may not be on the user's shelf.
    shelf = [glass for path in spec.catalogs for glass in read_agf(path)]
    names = [f"{glass.maker}:{glass.name}" for glass in shelf if glass.status != "obsolete"]
    if not names:
        raise InputError("catalogs holds only obsolete glass.")
    return catalog.select(names, spec.exclude_glasses)


def _transmits(glass: Glass, wavelengths_nm: tuple[float, ...], least: float) -> bool:
    """Whether its formula covers the band and 10 mm pass this share of the light.

    Many formulas start at the h line, which 2% of room stretches to 400 nm.
    """
    low, high = glass.range_nm
    if not 0.98 * low <= min(wavelengths_nm) <= max(wavelengths_nm) <= 1.02 * high:
        return False
    for nm in wavelengths_nm:
        share = glass.internal_transmittance(nm)
        if share is None:
            share = float(_CLEAR_NM[0] <= nm <= _CLEAR_NM[1])
        if share < least:
            return False
    return True


def _affordable(glasses: list[Glass], most: float, elements: int) -> list[Glass]:
    priced = {glass: glass.relative_cost for glass in glasses if glass.relative_cost}
    if not priced:
        raise InfeasibleError("max_glass_cost is set, but none of the glasses has a known cost.")
    cheapest = min(priced.values())
    if elements * cheapest > most:
        raise InfeasibleError(
            f"{elements} × the cheapest glass, at {cheapest:g}, is above max_glass_cost = {most:g}."
        )
    return [glass for glass, cost in priced.items() if cost + (elements - 1) * cheapest <= most]
