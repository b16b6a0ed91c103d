"""The report on a design run: the designs side by side, then each in full."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lenswright.analysis.section import layout
from lenswright.analysis.summary import analyze
from lenswright.report.chart_svg import to_svg
from lenswright.report.lens_charts import layout_chart
from lenswright.report.lens_section import lens_section
from lenswright.report.lens_tables import Table, number
from lenswright.report.page import render

if TYPE_CHECKING:
    from lenswright.designer.result import Design, DesignResult, Margin, Score
    from lenswright.designer.spec import Spec

_AT_LIMIT = 1e-3  # a margin below this share of its limit means that the limit holds the design
RANKED_BY: dict[Score, str] = {
    "rms_spot_um": "the nominal RMS spot",
    "as_built_spot_um": "the RMS spot as built",
    "as_built_waves": "the wavefront error as built",
}


def design_report(result: DesignResult) -> str:
    """A self-contained page. The same result always gives the same text."""
    return render(
        "design.html",
        result=result,
        specification=specification_table(result.spec),
        entries=design_entries(result.designs, result.ranked_by),
        ranked_by=RANKED_BY[result.ranked_by],
        number=number,
    )


def specification_table(spec: Spec) -> Table:
    return Table([], [list(row) for row in spec.summary()], (0, 1))


def design_entries(designs: Sequence[Design], score: Score) -> list[dict[str, Any]]:
    """What the macros of designs.html show of each design. The sketches share one scale."""
    layouts, entries = [layout(design.lens) for design in designs], []
    for design, drawn in zip(designs, layouts, strict=True):
        analysis, scale = analyze(design.lens), distortion_scale(design)
        unit = "waves" if score == "as_built_waves" else "µm"
        entries.append(
            {
                "design": design,
                "score": f"{number(getattr(design, score), '.3f')} {unit}",
                "sketch": to_svg(layout_chart(drawn, width=500, height=190, beside=layouts)),
                "section": lens_section(analysis, detailed=False, distortion_scale=scale),
                "margins": margin_table(design),
                "strehl": analysis.strehl and np.min(analysis.strehl.ratio),
                "light": analysis.illumination and np.min(analysis.illumination.relative_percent),
            }
        )
    return entries


def distortion_scale(design: Design) -> Literal["focal_length", "paraxial"]:
    """The one by which an analysis comes nearest to the design's own distortion."""
    return "focal_length" if math.isinf(design.lens.object_distance) else "paraxial"


def margin_table(design: Design) -> Table:
    rows = [_margin_row(margin) for margin in design.margins]
    return Table(["Limit", "Set to", "Worst", "Margin", ""], rows, (0, 4))


def _margin_row(margin: Margin) -> list[str]:
    remarks = ["default"] if margin.is_default else []
    if not margin.margin > _AT_LIMIT * abs(margin.limit):
        remarks.append("at the limit" if margin.is_kept else "broken")
    figures = (number(value, ".3f") for value in (margin.value, margin.margin))
    return [margin.name, f"{margin.limit:.4g}", *figures, ", ".join(remarks)]
