"""A tolerance analysis as text, as a plot and as a page."""

from typing import TYPE_CHECKING, Any

import numpy as np

from lenswright.analysis.section import layout
from lenswright.analysis.tolerance import Tolerancing, percentile
from lenswright.analysis.tolerance_figures import PERCENTILES, tolerance_figures
from lenswright.arrays import Floats
from lenswright.report.chart import FAINT, Chart, Key, Line, Panel, covering, span
from lenswright.report.lens_charts import FIELD_LABELS, layout_chart
from lenswright.report.lens_tables import Table, number, prescription_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST_OFFENDERS = 10
_MEAN, _WORST, _THRESHOLD = "#1f6fc5", "#e08a00", "#b3261e"
_NAMES = {"abbe": "Abbe number", "decenter": "Decentre", "air_gap": "Air gap"}


def tolerance_text(result: Tolerancing, title: str) -> str:
    found = tolerance_figures(result)
    worst = _offender_table(found, WORST_OFFENDERS)
    blocks = [
        f"{title}\n{_method(found)}",
        str(_percentile_table(found)),
        "\n".join(_findings(found)),
        f"Worst offenders, each alone at its limit:\n{worst}" if worst.rows else "",
        "\n".join(f"Note: {note}" for note in result.notes),
    ]
    return "\n\n".join(filter(None, blocks))


def tolerance_report(result: Tolerancing, title: str = "") -> str:
    """A self-contained page with the yield, the percentiles and every error's effect."""
    from lenswright.report.chart_svg import to_svg
    from lenswright.report.page import render

    found = tolerance_figures(result)
    return render(
        "tolerance.html",
        title=title or result.lens.name,
        method=_method(found),
        findings=_findings(found),
        notes=result.notes,
        chart=to_svg(tolerance_chart(result)),
        layout=to_svg(layout_chart(layout(result.lens), width=400, height=220)),
        percentiles=_percentile_table(found, by_field=True),
        worst=_offender_table(found, 2 * WORST_OFFENDERS),
        offenders=_offender_table(found),
        prescription=prescription_table(result.lens),
        grade=result.grade.to_toml(),
    )


def plot_tolerance(result: Tolerancing) -> "Figure":
    """The yield against the error allowed, and the error against the field."""
    from lenswright.report.chart_figure import to_figure

    return to_figure(tolerance_chart(result))


def tolerance_chart(result: Tolerancing) -> Chart:
    trials = result.trials
    fields: Floats = np.abs(np.array(result.over.fields, np.float64))
    shares: Floats = np.arange(199) / 2.0  # the last 1% would stretch the scale
    curves = {Key("Over the field", _MEAN): percentile(trials.rms_wavefront_waves, shares)}
    if fields.any():
        curves[Key("Worst field", _WORST)] = percentile(trials.worst_field_waves, shares)
    curves[Key("Nominal", FAINT)] = np.full_like(shares, result.rms_wavefront_nominal)
    label = "RMS wavefront (waves)"
    x = covering(label, *curves.values())
    if result.threshold_waves <= x.high:
        curves[Key("Threshold", _THRESHOLD, True)] = np.full_like(shares, result.threshold_waves)
    keys = list(curves)
    marks = [Line(waves, shares, key.color, key.dashed) for key, waves in curves.items()]
    panels = [Panel(x, span("Builds that meet it (%)", 0, 100, 5), marks, "Yield")]
    if np.ptp(fields):
        order = np.argsort(fields)
        median, high = percentile(trials.field_waves, (50, 90))[:, order]
        marks = [
            Line(fields[order], result.nominal.field_waves[0, order], FAINT),
            Line(fields[order], median, dashed=True),
            Line(fields[order], high),
        ]
        across = span(FIELD_LABELS[result.over.field_kind], 0, fields.max(), 5)
        up = covering(label, median, high, result.nominal.field_waves)
        panels.append(Panel(across, up, marks, "Each field's worst side"))
        keys += [Key("50% of builds", dashed=True), Key("90% of builds")]
    return Chart([panels], 400, 230, keys)


def _method(found: dict[str, Any]) -> str:
    gap = found["focus_gap"]
    means = {None: "the wavefront's curvature", 0: "the object distance"}
    return (
        f"Grade {found['grade']}; {found['trials']:,} trials from seed {found['seed']}, each "
        f"refocused by {means.get(gap, f'the gap after surface {gap}')}."
    )


def _findings(found: dict[str, Any]) -> list[str]:
    lines = [
        f"Yield: {found['yield_percent']:.1f}% of builds are within "
        f"{found['threshold_waves']:g} waves RMS."
    ]
    if None not in (interval := found["rms_wavefront_p90_interval"]):
        low, high = (number(end, ".4f") for end in interval)
        lines.append(f"The 90% point lies from {low} to {high} waves, with 95% confidence.")
    gain, unit = _focus_unit(found)
    if None not in found["refocus_range"]:
        low, high, own = (
            format(gain * value, "+z.4f")
            for value in (*found["refocus_range"], found["nominal_refocus"])
        )
        lines.append(
            f"Refocusing takes {low} to {high} {unit}, about a nominal best focus {own} {unit} "
            "from the file's."
        )
    return lines


def _focus_unit(found: dict[str, Any]) -> tuple[float, str]:
    return (1e3, "D") if found["focus_gap"] is None else (1.0, "mm")


def _percentile_table(found: dict[str, Any], *, by_field: bool = False) -> Table:
    unit = "°" if found["field_kind"] == "angle" else " mm"
    sources = [
        ("RMS wavefront (waves)", found, "rms_wavefront", ".4f"),
        ("At the worst field (waves)", found, "worst_field_wavefront", ".4f"),
        *(
            (f"At {field['value']:.4g}{unit}, worst side (waves)", field, "rms_wavefront", ".4f")
            for field in (found["fields"] if by_field else ())
        ),
        ("RMS spot radius (µm)", found, "rms_spot_um", ".3f"),
    ]
    columns = ("nominal", *(f"p{percent}" for percent in PERCENTILES))
    rows = [
        [label, *(number(values[f"{key}_{column}"], form) for column in columns)]
        for label, values, key, form in sources
        if values[f"{key}_nominal"] is not None
    ]
    return Table(["Share of builds", "Nominal", *(f"{percent}%" for percent in PERCENTILES)], rows)


def _offender_table(found: dict[str, Any], most: int | None = None) -> Table:
    gain, unit = _focus_unit(found)
    rows = [
        [
            _NAMES.get(one["kind"], one["kind"].capitalize()),
            "-".join(map(str, dict.fromkeys(one["surfaces"]))),
            f"±{one['limit']:.3g} {one['unit']}".rstrip(),
            "rays fail" if one["added_waves"] is None else f"{one['added_waves']:.4f}",
            number(one["rms_wavefront_waves"], ".4f"),
            number(one["refocus"] and gain * one["refocus"], ".4f"),
        ]
        for one in found["offenders"][:most]
    ]
    header = ["Error", "Surfaces", "Limit", "Adds (waves)", "Total", f"Refocus ({unit})"]
    return Table(header, rows, (0, 1, 2))
