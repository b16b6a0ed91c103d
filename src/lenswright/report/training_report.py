"""The loss curves of a training run."""

import numpy as np

from lenswright.arrays import Floats
from lenswright.report.chart import Chart, Line, Panel, span
from lenswright.report.chart_svg import to_svg
from lenswright.report.page import render

_PANELS_A_ROW = 4


def curves_page(curves: dict[str, Floats], steps: int) -> str:
    """A self-contained page, which reloads itself until all `steps` are done."""
    done = int(curves["step"][-1])
    names = sorted(curves.keys() - {"step"}, key=lambda name: (name != "loss", name))
    panels = [_panel(name, curves["step"], curves[name], steps) for name in names]
    rows = [panels[i : i + _PANELS_A_ROW] for i in range(0, len(panels), _PANELS_A_ROW)]
    return render("training.html", chart=to_svg(Chart(rows, 210, 140)), done=done, steps=steps)


def _panel(name: str, at: Floats, values: Floats, steps: int) -> Panel:
    # The first steps can be a thousand times worse than the rest, and would flatten the curve.
    settled = values[len(values) // 30 :]
    margin = 0.05 * float(np.ptp(settled)) or 0.01  # a penalty may never leave 0
    y = span("", values.min() - margin, settled.max() + margin, 5)
    unit, label = (1000, "Thousand steps") if steps >= 10_000 else (1, "Step")
    line = Line(at / unit, np.where(values <= y.high, values, np.nan), "#1f6fc5")
    return Panel(span(label, 0, steps / unit), y, [line], name.capitalize())
