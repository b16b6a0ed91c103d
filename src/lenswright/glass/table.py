"""The bundled glass table: one glass a line, with tabs between the columns."""

from typing import cast

from lenswright.glass.glass import Glass, Status

HEADER = (
    "# lenswright-glass 1, written by scripts/build_glass_table.py. Sources: docs/glass.md\n"
    "# maker\tname\tportable\tstatus\tnd\tvd\tformula\tcoefficients\trange_nm\trelative_cost\t"
    "expansion_ppm_per_k\tdensity_g_cm3\tnm:transmittance_of_10_mm\n"
)


def table_line(glass: Glass, *, portable: bool) -> str:
    """`portable` says that another program was seen to read the name as this glass."""
    optional = (glass.relative_cost, glass.expansion_ppm_per_k, glass.density_g_cm3)
    columns = [
        glass.maker,
        glass.name,
        "yes" if portable else "no",
        glass.status,
        repr(glass.nd),
        repr(glass.vd),
        str(glass.formula),
        " ".join(map(repr, glass.coefficients)),
        " ".join(f"{nm:g}" for nm in glass.range_nm),
        *("" if value is None else f"{value:g}" for value in optional),
        " ".join(f"{nm:g}:{share:.4g}" for nm, share in glass.transmittance),
    ]
    return "\t".join(columns) + "\n"


def parse_line(line: str) -> Glass:
    maker, name, _, status, nd, vd, formula, terms, span, *optional, shares = line.split("\t")
    low, high = map(float, span.split())
    cost, expansion, density = (float(value) if value else None for value in optional)
    pairs = (pair.split(":") for pair in shares.split())
    return Glass(
        name=name,
        maker=maker,
        nd=float(nd),
        vd=float(vd),
        formula=int(formula),
        coefficients=tuple(map(float, terms.split())),
        range_nm=(low, high),
        status=cast(Status, status),
        relative_cost=cost,
        expansion_ppm_per_k=expansion,
        density_g_cm3=density,
        transmittance=tuple((float(nm), float(share)) for nm, share in pairs),
    )
