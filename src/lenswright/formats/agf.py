"""Glass catalogs in the AGF format, as makers publish them."""

import math
from pathlib import Path

from lenswright.errors import FileError, GlassError
from lenswright.files import PathLike, read_text
from lenswright.formats.numerals import number, shifted
from lenswright.glass.dispersion import FORMULAS, MAX_COEFFICIENTS
from lenswright.glass.glass import Glass, Status

MAX_MB = 20
_STATUSES: dict[float | None, Status] = {1: "preferred", 2: "obsolete", 3: "special", 4: "melt"}
_ONE_USE = ("radiation resistant", "radiation-resistant", "augmented reality")
_VISIBLE_NM = (400.0, 700.0)

_Record = dict[str, list[list[str]]]  # one glass: the words of its lines, by their first word


def read_agf(path: PathLike) -> list[Glass]:
    """The glasses of a catalog. Their maker is the file's name, as lens files expect."""
    records: list[_Record] = []
    values: list[str] = []
    for words in filter(None, map(str.split, read_text(path, max_mb=MAX_MB).splitlines())):
        key = words[0].upper()
        if key[0] in "0123456789+-.":  # some catalogs wrap their long lines
            values += words
            continue
        values = words[1:]
        if key == "NM":
            records.append({})
        if records:
            records[-1].setdefault(key, []).append(values)
    if not records:
        raise FileError(f"{path} is not an AGF glass catalog: it has no line that starts with NM.")
    glasses = []
    for record in records:
        try:
            glasses.append(_glass(record, Path(path).stem.lower()))
        except (FileError, GlassError) as error:
            name = " ".join(record["NM"][0][:1])
            raise FileError(f"{path}, glass '{name:.40}': {error}") from None
    return glasses


def _glass(record: _Record, maker: str) -> Glass:
    head = record["NM"][0]
    if len(head) < 2 or "CD" not in record:
        raise FileError("It needs a name and a formula number after NM, and a CD line.")
    coefficients = [number(word) for word in record["CD"][0][:MAX_COEFFICIENTS]]
    while coefficients[1:] and coefficients[-1] == 0:
        coefficients.pop()
    if not 1 <= number(head[1]) <= max(FORMULAS):
        raise FileError(f"Its dispersion formula {head[1]} is not one of 1 to {max(FORMULAS)}.")
    low, high = (_fact(record, "LD", i) for i in (0, 1))
    cost, density = _fact(record, "OD", 0), _fact(record, "ED", 2)
    return Glass(
        name=head[0],
        maker=maker,
        nd=_fact(record, "NM", 3) or 1.0,
        vd=_fact(record, "NM", 4) or 0.0,
        formula=int(number(head[1])),
        coefficients=tuple(coefficients),
        range_nm=(shifted(low, 3), shifted(high, 3)) if low and high else _VISIBLE_NM,
        status=_status(record),
        relative_cost=cost if cost and cost > 0 else None,
        expansion_ppm_per_k=_fact(record, "ED", 0) or _fact(record, "ED", 1) or None,
        density_g_cm3=density if density and density > 0 else None,
        transmittance=_transmittance(record.get("IT", [])),
    ).with_computed_nd_vd()


def _fact(record: _Record, key: str, place: int) -> float | None:
    """An optional number. Makers write `_`, `-` or nothing where they have none."""
    try:
        return number(record[key][0][place])
    except (LookupError, FileError):
        return None


def _status(record: _Record) -> Status:
    comment = " ".join(record.get("GC", [[]])[0]).lower()
    status = _STATUSES.get(_fact(record, "NM", 6), "standard")
    # Schott files its inquiry glass under obsolete, and its one-use glass under preferred.
    if "inquiry" in comment or (status != "obsolete" and any(use in comment for use in _ONE_USE)):
        return "special"
    return status


def _transmittance(lines: list[list[str]]) -> tuple[tuple[float, float], ...]:
    samples = []
    for words in lines:
        try:
            um, share, thickness = map(number, words[:3])
        except (ValueError, FileError):
            continue
        if um > 0 and 0 <= share <= 1 and thickness > 0:
            samples.append((abs(math.log(thickness) - math.log(10)), um, share ** (10 / thickness)))
    # Where a wavelength comes twice, the sample nearest to 10 mm comes last and stays.
    table = {shifted(um, 3): share for _, um, share in sorted(samples, reverse=True)}
    return tuple(sorted(table.items())) if any(table.values()) else ()
