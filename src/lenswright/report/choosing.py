"""Charts and figures that help to choose among designs: sketches, trade-offs and pairs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lenswright.analysis.diffraction import mtf
from lenswright.analysis.section import Layout, layout
from lenswright.analysis.spot import spot_diagram
from lenswright.arrays import Floats
from lenswright.lens.prescription import Lens
from lenswright.report.chart import INK, Chart, Dots, Line, Mark, Panel, Scale, span
from lenswright.report.lens_charts import layout_chart, mtf_chart, spot_chart
from lenswright.report.lens_tables import number

if TYPE_CHECKING:
    from lenswright.designer.result import Design

_FRONT = "#8fb4de"
_TIE = 1e-3  # designs that one limit holds differ by less than this share
_PLOT, _MARKER = (290, 240), 24  # in pixels


@dataclass(frozen=True)
class Figure:
    """A number by which designs are judged. `key` is its name in `Design`."""

    key: str
    name: str
    unit: str
    form: str
    more_is_better: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def value(self, design: Design) -> float:
        """NaN where it is unknown."""
        value = getattr(design, self.key)
        return float(value) if value is not None and math.isfinite(value) else math.nan

    def text(self, design: Design) -> str:
        return number(self.value(design), self.form).removesuffix(".")

    def badness(self, design: Design) -> float:
        return -self.value(design) if self.more_is_better else abs(self.value(design))


class Place(NamedTuple):
    """Where a marker stands, in shares of the panel from its lower left corner."""

    x: float
    y: float
    aside: bool  # it would have hidden another, so a line leads to its true place


FIGURES = {
    figure.key: figure
    for figure in (
        Figure("rms_spot_um", "RMS spot", "µm", ".2f"),
        Figure("as_built_spot_um", "As-built spot", "µm", ".2f"),
        Figure("rms_wavefront_waves", "RMS wavefront", "waves", ".3f"),
        Figure("as_built_waves", "As-built wavefront", "waves", ".3f"),
        Figure("working_distance", "Working distance", "mm", ".2f", more_is_better=True),
        Figure("total_track", "Total length", "mm", ".2f"),
        Figure("diameter", "Largest diameter", "mm", ".1f"),
        Figure("distortion_percent", "Distortion", "%", ".2f"),
        Figure("elements", "Elements", "", ".0f"),
        Figure("glass_cost", "Glass cost", "× BK7", ".1f"),
    )
}


def sketch(drawn: Layout, beside: Sequence[Layout]) -> Chart:
    """A small layout at the scale of those beside it, with the z scale as its only lettering."""
    chart = layout_chart(drawn, width=280, height=120, beside=beside)
    panel = chart.rows[0][0]
    bare = replace(panel, x=replace(panel.x, label=""), y=replace(panel.y, label="", ticks=()))
    return replace(chart, rows=[[bare]])


def trade_off(
    designs: Sequence[Design], x_key: str, y_key: str
) -> tuple[Chart, list[Place | None]]:
    """Axes with a line through the designs that none beats on both, and a marker's place for each.

    A design has no place if one of the figures is unknown.
    """
    pair = (FIGURES[x_key], FIGURES[y_key])
    values = np.array([[figure.value(design) for figure in pair] for design in designs])
    badness = np.array([[figure.badness(design) for figure in pair] for design in designs])
    known = np.isfinite(values).all(axis=1)
    x, y = (_around(figure, values[known, i]) for i, figure in enumerate(pair))
    gaps = badness[:, None] - badness[known]
    gaps[abs(gaps) < _TIE * abs(badness[known])] = 0
    beaten = ((gaps >= 0).all(axis=2) & (gaps > 0).any(axis=2)).any(axis=1)
    front = values[known & ~beaten]
    front = front[np.argsort(front[:, 0])]
    marks: list[Mark] = [Line(front[:, 0], front[:, 1], _FRONT, width=2)]
    corner, size = np.array([x.low, y.low]), np.array([x.high - x.low, y.high - y.low])
    points = {int(i): (values[i] - corner) / size * _PLOT for i in np.flatnonzero(known)}
    places: list[Place | None] = [None] * len(designs)
    for i, point in _spread(points).items():
        share = point / _PLOT
        places[i] = Place(float(share[0]), float(share[1]), point is not points[i])
        ends = np.array([values[i], corner + share * size])
        marks.append(Line(ends[:, 0], ends[:, 1], width=0.8))
    marks.append(Dots(values[:, 0], values[:, 1], INK))
    return Chart([[Panel(x, y, marks)]], *_PLOT), places


def compared(first: Design, second: Design) -> list[tuple[str, list[str], int | None]]:
    """Each figure's label, its two values, and which is the better unless they tie."""
    rows = []
    for figure in FIGURES.values():
        texts = [figure.text(first), figure.text(second)]
        gap = figure.badness(first) - figure.badness(second)
        differ = texts[0] != texts[1] and abs(gap) > _TIE * abs(figure.value(first))
        better = int(gap > 0) if differ else None
        rows.append((figure.label, texts, better))
    return rows


def paired_charts(lenses: Sequence[Lens]) -> dict[str, list[Chart]]:
    """Under each title a chart for each lens, all on the same scales."""
    layouts = [layout(lens) for lens in lenses]
    spots = [spot_chart(spot_diagram(lens)) for lens in lenses]
    widest = max((chart.rows[0][0] for chart in spots), key=lambda panel: panel.x.high)
    contrasts = [mtf(lens) for lens in lenses]
    frequencies = max((one.cycles_per_mm for one in contrasts), key=np.max)
    return {
        "Layout": [layout_chart(one, width=440, height=220, beside=layouts) for one in layouts],
        "Spot diagrams": [_on_axes(chart, widest) for chart in spots],
        "Contrast": [mtf_chart(mtf(lens, cycles_per_mm=frequencies)) for lens in lenses],
    }


def _on_axes(chart: Chart, model: Panel) -> Chart:
    panels = [replace(panel, x=model.x, y=model.y) for row in chart.rows for panel in row]
    rows = [panels[i : i + 3] for i in range(0, len(panels), 3)]
    return replace(chart, rows=rows, width=124, height=124)


def _around(figure: Figure, values: Floats) -> Scale:
    """A scale that spreads the values out, and leaves room for their markers."""
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if figure.key == "elements":
        return Scale(figure.label, low - 0.5, high + 0.5, tuple(np.arange(low, high + 1).tolist()))
    room = max(0.09 * (high - low), 0.01 * abs(high), 1e-6)
    scale = span(figure.label, low - room, high + room, 5)
    return replace(scale, ticks=tuple(tick for tick in scale.ticks if tick >= 0 or low < 0))


def _spread(points: dict[int, Floats]) -> dict[int, Floats]:
    """Each point that is clear of the earlier ones, and for the rest a free place on a spiral."""
    taken: dict[int, Floats] = {}
    for i, point in points.items():
        if all(math.dist(point, other) >= 0.7 * _MARKER for other in taken.values()):
            taken[i] = point
    turns = np.arange(300)
    spiral = np.sqrt(2 + turns / 8) * [np.cos(2.4 * turns), np.sin(2.4 * turns)]
    for i in sorted(points.keys() - taken.keys()):
        tries = points[i] + _MARKER * spiral.T
        free = ((tries >= _MARKER / 2) & (tries <= np.subtract(_PLOT, _MARKER / 2))).all(axis=1)
        for other in taken.values():
            free &= np.hypot(*(tries - other).T) >= 1.2 * _MARKER
        taken[i] = tries[free.argmax()]
    return taken
