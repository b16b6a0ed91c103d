"""The report on a design run: the designs side by side, then each in full."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lenswright.analysis.section import layout
from lenswright.analysis.summary import analyze
from lenswright.report.chart_svg import to_svg
from lenswright.report.lens_charts import layout_chart
from lenswright.report.lens_section import lens_section
from lenswright.report.lens_tables import Table, number
from lenswright.report.page import render

if TYPE_CHECKING:
    from lenswright.designer.result import DesignResult, Margin

_AT_LIMIT = 1e-3  # a margin below this share of its limit means that the limit holds the design


def design_report(result: DesignResult) -> str:
    """A self-contained page. The same result always gives the same text."""
    layouts = [layout(design.lens) for design in result.designs]
    entries = []
    for design, drawn in zip(result.designs, layouts, strict=True):
        analysis = analyze(design.lens)
        entries.append(
            {
                "design": design,
                "sketch": to_svg(layout_chart(drawn, width=500, height=190, beside=layouts)),
                "section": lens_section(analysis, detailed=False, distortion_scale="focal_length"),
                "margins": Table(
                    ["Limit", "Set to", "Worst", "Margin", ""],
                    [_margin_row(margin) for margin in design.margins],
                    (0, 4),
                ),
                "wavefront": analysis.wavefront and np.max(analysis.wavefront.rms_waves),
                "strehl": analysis.strehl and np.min(analysis.strehl.ratio),
                "light": analysis.illumination and np.min(analysis.illumination.relative_percent),
            }
        )
    specification = Table([], [list(row) for row in result.spec.summary()], (0, 1))
    return render(
        "design.html", result=result, specification=specification, entries=entries, number=number
    )


def _margin_row(margin: Margin) -> list[str]:
    remarks = ["default"] if margin.is_default else []
    if margin.margin <= _AT_LIMIT * abs(margin.limit):
        remarks.append("at the limit")
    figures = (number(value, ".3f") for value in (margin.value, margin.margin))
    return [margin.name, f"{margin.limit:.4g}", *figures, ", ".join(remarks)]
