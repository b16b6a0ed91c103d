import io
import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from known_lenses import build, fisheye, triplet
from pytest import approx

from lenswright.analysis.apertures import with_clear_semi_diameters
from lenswright.analysis.color import axial_color, lateral_color
from lenswright.analysis.diffraction import mtf, mtf_by_field, psf
from lenswright.analysis.field import distortion, field_curves, illumination
from lenswright.analysis.section import layout
from lenswright.analysis.seidel import seidel
from lenswright.analysis.spot import ray_fans, spot_diagram
from lenswright.analysis.summary import analyze
from lenswright.analysis.wavefront import wavefront_map, zernike
from lenswright.designer.result import Design, DesignResult, Margin
from lenswright.designer.spec import Spec
from lenswright.report import lens_plots as plots
from lenswright.report.analysis_report import analysis_report
from lenswright.report.chart import Chart, Line, Panel, covering, span
from lenswright.report.chart_svg import to_svg
from lenswright.report.design_report import design_report
from lenswright.report.lens_charts import layout_chart


def drawings(page):
    return [ElementTree.fromstring(text) for text in re.findall("<svg.*?</svg>", page, re.DOTALL)]


@pytest.mark.parametrize(
    ("plot", "analysis", "unit"),
    [
        (plots.plot_layout, layout, "mm"),
        (plots.plot_spot_diagram, spot_diagram, "µm"),
        (plots.plot_fans, ray_fans, "µm"),
        (plots.plot_field_curves, field_curves, "mm"),
        (plots.plot_distortion, distortion, "%"),
        (plots.plot_mtf, mtf, "cycles/mm"),
        (plots.plot_mtf_by_field, mtf_by_field, "°"),
        (plots.plot_psf, psf, "µm"),
        (plots.plot_wavefront_map, wavefront_map, "waves"),
        (plots.plot_zernike, zernike, "waves"),
        (plots.plot_seidel, seidel, "mm"),
        (plots.plot_axial_color, axial_color, "µm"),
        (plots.plot_lateral_color, lateral_color, "µm"),
        (plots.plot_illumination, illumination, "%"),
    ],
)
def test_each_plot_draws_with_its_unit(plot, analysis, unit):
    figure = plot(analysis(triplet()))
    figure.savefig(io.BytesIO(), dpi=30)
    axes = figure.axes[0]
    assert unit in axes.get_xlabel() + axes.get_ylabel() + axes.get_title()


def test_a_plot_holds_the_data():
    data = distortion(triplet())
    (line,) = plots.plot_distortion(data).axes[0].lines
    assert line.get_xdata() == approx(data.percent)


def test_svg_places_points_and_breaks_lines_at_nan():
    line = Line(np.array([0, 1, math.nan, 2, 4.0]), np.array([0, 5, 0, 10, 10.0]))
    text = to_svg(Chart([[Panel(span("a<b", 0, 4), span("", 0, 10), [line])]], 200, 100))
    assert 'd="M0 1000 500 500M1000 0 2000 0"' in text
    assert "a&lt;b" in text


def test_scales_hold_all_values():
    random = np.random.default_rng(0)
    for _ in range(200):
        values = random.normal(random.normal(), size=3) * 10.0 ** random.integers(-9, 9)
        scale = covering("", values, math.nan, centred=random.random() < 0.5)
        assert scale.low <= values.min() and values.max() <= scale.high
        assert 0 in scale.ticks and 3 <= len(scale.ticks) <= 8


def test_layouts_side_by_side_are_true_to_one_scale():
    layouts = [layout(triplet()), layout(triplet().scaled(3))]
    gains = []
    for one in layouts:
        chart = layout_chart(one, beside=layouts)
        x, y = chart.rows[0][0].x, chart.rows[0][0].y
        gains += [chart.width / (x.high - x.low), chart.height / (y.high - y.low)]
    assert gains == approx([gains[0]] * 4, rel=5e-3)


@pytest.mark.parametrize(
    "lens",
    [
        fisheye(),
        triplet().with_fields([0, 80]),
        triplet().with_fields([-80]),
        triplet().with_fields([0]).with_wavelengths([1064]),
        triplet().with_aperture("entrance_pupil", 300),
        triplet().with_aperture("object_na", 0.1),
        replace(triplet(), object_distance=80.0),
        build([(math.inf, 2.0, 1.5, 60), (math.inf, 10.0)], 5.0).with_fields([0, 5]),
    ],
)
def test_odd_lenses_get_a_clean_page(lens):
    page = analysis_report({"lens": analyze(lens)})
    assert "Prescription" in page
    assert not re.search(r"\b(nan|inf|None)\b", re.sub('href="data:[^"]*"', "", page))
    drawings(page)


def test_names_stay_text():
    lens = replace(triplet(), name="<script>", notes=("<script>",))
    page = analysis_report({"<script>": analyze(lens)}, {"<script>": "<script>"})
    assert "<script" not in page and len(drawings(page)) == 14


def test_design_report_is_whole_and_repeatable():
    def result():
        lens = with_clear_semi_diameters(triplet())
        margins = (
            Margin("min_air_gap", 0.5, 0.5, True),
            Margin("max_total_track", 70, 60.2, False),
        )
        design = Design(
            "design-01", lens, "1-1-1", 3, 19.5, (), 42.2, 60.2, (12.0,), 0.1, None, margins
        )
        designs = (design, replace(design, name="design-02"))
        return DesignResult(
            Spec(efl=50, f_number=5, half_field_deg=20),
            7,
            "time up",
            designs,
            (),
            "rms_spot_um",
            1000,
            None,
        )

    page = design_report(result())
    assert page == design_report(result())
    assert len(drawings(page)) == 2 * 9
    for text in ("design-02", "19.500", "default, at the limit", "9.800", "Strehl", "Airy disc"):
        assert text in page
    assert "http" not in page.replace("http://www.w3.org/2000/svg", "")
