"""The report on an improvement: the lens before and after, side by side and then each in full."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lenswright.report.design_report import RANKED_BY, design_entries, specification_table
from lenswright.report.lens_tables import Table, number
from lenswright.report.page import render

if TYPE_CHECKING:
    from lenswright.improver.job import Improvement
    from lenswright.lens.prescription import Lens, Surface


def improvement_report(result: Improvement) -> str:
    """A self-contained page. The same result always gives the same text."""
    return render(
        "improvement.html",
        result=result,
        specification=specification_table(result.spec),
        entries=design_entries(result.designs, result.ranked_by),
        changes=_changes(result.before.lens, result.after.lens),
        ranked_by=RANKED_BY[result.ranked_by],
        number=number,
    )


def _changes(before: Lens, after: Lens) -> Table | None:
    """Surface by surface, if the two are of one form."""
    if [bool(glass) for glass in before.media] != [bool(glass) for glass in after.media]:
        return None
    rows = []
    for place, pair in enumerate(zip(before.surfaces, after.surfaces, strict=True), 1):
        cells = zip(*map(_cells, pair), strict=True)
        rows.append([str(place), *(t for old, new in cells for t in (old, _if_new(old, new)))])
    header = ["Surface", "Radius", "After", "Thickness", "After", "Glass", "After"]
    return Table(header, rows, (5, 6))


def _cells(surface: Surface) -> list[str]:
    radius = number(surface.radius, ".4f") if surface.curvature else "flat"
    return [radius, number(surface.thickness, ".4f"), str(surface.glass or "")]


def _if_new(old: str, new: str) -> str:
    return "same" if old and old == new else new
