"""A Matplotlib figure for each analysis, as in `plot_mtf(mtf(lens)).savefig("mtf.png")`."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from matplotlib.figure import Figure

from lenswright.report import lens_charts
from lenswright.report.chart import Chart
from lenswright.report.chart_figure import to_figure

Arguments = ParamSpec("Arguments")


def _plot(chart: Callable[Arguments, Chart]) -> Callable[Arguments, Figure]:
    @wraps(chart, assigned=["__doc__"])
    def plot(*data: Arguments.args, **options: Arguments.kwargs) -> Figure:
        return to_figure(chart(*data, **options))

    return plot


plot_layout = _plot(lens_charts.layout_chart)
plot_spot_diagram = _plot(lens_charts.spot_chart)
plot_fans = _plot(lens_charts.fan_chart)
plot_field_curves = _plot(lens_charts.field_curve_chart)
plot_distortion = _plot(lens_charts.distortion_chart)
plot_mtf = _plot(lens_charts.mtf_chart)
plot_mtf_by_field = _plot(lens_charts.mtf_by_field_chart)
plot_psf = _plot(lens_charts.psf_chart)
plot_wavefront_map = _plot(lens_charts.wavefront_map_chart)
plot_zernike = _plot(lens_charts.zernike_chart)
plot_seidel = _plot(lens_charts.seidel_chart)
plot_axial_color = _plot(lens_charts.axial_color_chart)
plot_lateral_color = _plot(lens_charts.lateral_color_chart)
plot_illumination = _plot(lens_charts.illumination_chart)
