"""A chart as a Matplotlib figure, for users to show, restyle or save."""

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lenswright.report.chart import GRID, Chart, Dots, Line, Mark, Panel

_PIXELS_PER_INCH = 80


def to_figure(chart: Chart) -> Figure:
    rows, columns = len(chart.rows), max(map(len, chart.rows))
    width, height = max(columns * (chart.width + 75), 420), rows * (chart.height + 75) + 40
    figure = Figure((width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH), layout="constrained")
    for row, panels in enumerate(chart.rows):
        for column, panel in enumerate(panels):
            axes = figure.add_subplot(rows, columns, row * columns + column + 1)
            for mark in panel.marks:
                _draw(axes, mark, panel)
            axes.set(xticks=panel.x.ticks, xlim=(panel.x.low, panel.x.high), xlabel=panel.x.label)
            axes.set(yticks=panel.y.ticks, ylim=(panel.y.low, panel.y.high), ylabel=panel.y.label)
            axes.set_title(panel.title, fontsize="medium", parse_math=False)
            axes.set(box_aspect=chart.height / chart.width, axisbelow=True)
            if chart.grid:
                axes.grid(color=GRID)
    if chart.legend:
        keys = [
            Line2D([], [], color=key.color, linestyle="--" if key.dashed else "-", label=key.text)
            for key in chart.legend
        ]
        across = min(len(keys), int(width // 130))
        figure.legend(handles=keys, loc="outside lower center", ncols=across, frameon=False)
    return figure


def _draw(axes: Axes, mark: Mark, panel: Panel) -> None:
    if isinstance(mark, Dots):
        axes.plot(mark.x, mark.y, ".", color=mark.color, markersize=2)
    elif not isinstance(mark, Line):
        extent = (panel.x.low, panel.x.high, panel.y.low, panel.y.high)
        ramp = LinearSegmentedColormap.from_list("ramp", mark.colors)
        axes.imshow(mark.values, ramp, origin="lower", extent=extent, vmin=mark.low, vmax=mark.high)
    elif mark.fill:
        axes.fill(mark.x, mark.y, facecolor=mark.fill, edgecolor=mark.color, linewidth=mark.width)
    else:
        style = "--" if mark.dashed else "-"
        axes.plot(mark.x, mark.y, style, color=mark.color, linewidth=mark.width)
