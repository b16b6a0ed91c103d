"""The tables and charts of one lens, which the analysis and design reports share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np
from markupsafe import Markup

from lenswright.analysis.apertures import vignetted
from lenswright.analysis.color import lateral_color
from lenswright.analysis.diffraction import key_frequencies, mtf, psf
from lenswright.analysis.field import distortion, field_curves, illumination
from lenswright.analysis.figures import figures
from lenswright.analysis.sampling import field_sweep
from lenswright.analysis.section import layout
from lenswright.analysis.spot import ray_fans, spot_diagram
from lenswright.analysis.summary import Analysis, attempt
from lenswright.analysis.wavefront import wavefront_fans, wavefront_map
from lenswright.errors import LensError
from lenswright.lens.prescription import Field
from lenswright.report import lens_charts as charts
from lenswright.report import lens_tables as tables
from lenswright.report.chart import Chart
from lenswright.report.chart_svg import to_svg

_MOST_FIELDS = 4  # in a chart; the tables have them all
_SWEEP = 11


@dataclass(frozen=True)
class Section:
    tables: dict[str, tables.Table]
    charts: dict[str, Markup]
    missing: list[str]  # why a figure or a chart is absent


@np.errstate(all="ignore")  # absurd lenses overflow, and what is not finite is left out
def lens_section(
    analysis: Analysis,
    *,
    detailed: bool,
    distortion_scale: Literal["paraxial", "focal_length"] = "paraxial",
) -> Section:
    """The main charts and, if `detailed`, all the others."""
    lens, missing = analysis.lens, dict(analysis.missing)
    if analysis.distortion:
        own = distortion(lens, lens.fields, scale=distortion_scale)
        analysis = replace(analysis, distortion=own)
    found = figures(analysis)
    made = {
        "first_order": tables.first_order_table(found),
        "fields": tables.field_table(found),
        "prescription": tables.prescription_table(lens),
        "aspheres": tables.asphere_table(lens),
    }
    if analysis.first_order is None:
        return Section(made, {}, list(missing.values()))
    picked = np.linspace(0, len(lens.fields) - 1, min(len(lens.fields), _MOST_FIELDS)).round()
    shown = [lens.fields[int(i)] for i in picked]
    jobs: dict[str, Callable[[], Chart]] = {
        "layout": lambda: charts.layout_chart(layout(lens, shown), width=600),
        "spots": lambda: charts.spot_chart(spot_diagram(lens, shown)),
        "ray_fans": lambda: charts.fan_chart(ray_fans(lens, shown)),
        "wavefront_fans": lambda: charts.fan_chart(wavefront_fans(lens, shown)),
        "mtf": lambda: charts.mtf_chart(mtf(lens, shown)),
    }
    if color := analysis.axial_color:
        jobs["axial_color"] = partial(charts.axial_color_chart, color)
    if any(field.value for field in lens.fields):
        jobs["field_curves"] = lambda: charts.field_curve_chart(field_curves(lens))
        jobs["distortion"] = lambda: charts.distortion_chart(
            distortion(lens, scale=distortion_scale)
        )
    if detailed:
        jobs |= _further_charts(analysis, shown, missing)
        if analysis.seidel:
            made["seidel"] = tables.seidel_table(analysis.seidel)
        if analysis.zernike:
            made["zernike"] = tables.zernike_table(analysis.zernike)
    drawn = {name: attempt(missing, name, job) for name, job in jobs.items()}
    pictures = {name: to_svg(chart) for name, chart in drawn.items() if chart}
    return Section(made, pictures, list(dict.fromkeys(missing.values())))


def _further_charts(
    analysis: Analysis, shown: list[Field], missing: dict[str, str]
) -> dict[str, Callable[[], Chart]]:
    lens = analysis.lens

    @cache
    def sweep() -> tuple[Field, ...]:
        """Vignetting does not vary evenly, so each field gets its own fit."""
        return vignetted(
            replace(analysis.stated, fields=field_sweep(analysis.stated, _SWEEP))
        ).fields

    def images() -> Chart:
        tried = (attempt(missing, f"psf {f.value}", partial(psf, lens, f)) for f in shown)
        if found := [image for image in tried if image]:
            return charts.psf_chart(*found)
        raise LensError(missing[f"psf {shown[0].value}"])

    jobs: dict[str, Callable[[], Chart]] = {
        "psf": images,
        "wavefront_maps": lambda: charts.wavefront_map_chart(wavefront_map(lens, shown)),
    }
    if analysis.seidel:
        jobs["seidel"] = partial(charts.seidel_chart, analysis.seidel)
    if any(field.value for field in lens.fields):
        jobs["illumination"] = lambda: charts.illumination_chart(illumination(lens, sweep()))
        jobs["mtf_by_field"] = lambda: charts.mtf_by_field_chart(
            mtf(lens, sweep(), cycles_per_mm=key_frequencies(lens))
        )
        if len(lens.wavelengths) > 1:
            jobs["lateral_color"] = lambda: charts.lateral_color_chart(lateral_color(lens))
    return jobs
