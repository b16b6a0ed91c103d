"""An exploration as a folder: `report.html`, `lenses.csv`, and the lenses that the page draws."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lenswright.analysis.section import layout
from lenswright.designer.exploration import Exploration
from lenswright.designer.spec import sequence_text
from lenswright.files import PathLike, refuse_existing, write_file
from lenswright.formats.tables import csv_text
from lenswright.formats.zmx_writer import zmx_text
from lenswright.lens.prescription import Lens
from lenswright.report import explore_charts as charts
from lenswright.report.chart import Scale
from lenswright.report.chart_svg import to_svg
from lenswright.report.design_folder import check_folder
from lenswright.report.lens_charts import layout_chart
from lenswright.report.page import render

_LENS_FILES, _TABLE = "start-branch-*-elements-*.zmx", "lenses.csv"
_HEADER = (
    "branch,sequence,groups,elements,stop_surface,stop_in_gap,sound,form,optical_loss,spot_axis_um,"
    "spot_0.7_um,spot_full_um,working_distance,total_track"
)


def check_map_folder(folder: PathLike, *, overwrite: bool = False) -> None:
    """Raise now what saving into this folder would raise later."""
    check_folder(folder, overwrite=overwrite)
    if not overwrite:
        for path in (Path(folder, _TABLE), *Path(folder).glob(_LENS_FILES)):
            refuse_existing(path)


def save_exploration(
    exploration: Exploration, folder: PathLike, *, overwrite: bool = False
) -> None:
    """Write the map. With `overwrite`, no lens of an earlier one is left among its files."""
    check_map_folder(folder, overwrite=overwrite)
    best = exploration.best()
    lenses = {place: exploration.lens(place[0], sequence) for place, sequence in best.items()}
    contents = {_file_name(*place): zmx_text(lens) for place, lens in lenses.items()}
    contents |= {_TABLE: _table(exploration), "report.html": _page(exploration, best, lenses)}
    for name, content in contents.items():
        write_file(Path(folder, name), content, overwrite=overwrite)
    for path in Path(folder).glob(_LENS_FILES):
        if path.name not in contents and path.is_file():
            path.unlink()


def _file_name(branch: int, elements: int) -> str:
    return f"start-branch-{branch + 1}-elements-{elements:02}.zmx"


def _table(exploration: Exploration) -> str:
    found, efl = exploration.map, exploration.spec.focal_length
    spots = np.moveaxis(1000 * efl * found.spot, -1, 0)
    figures = np.dstack([found.loss, *spots, exploration.working_distance, efl * found.total_track])
    # In brackets, or a spreadsheet would take 1-2-3 for a date.
    named = [
        (number, f"[{sequence_text(one.groups)}]", one.elements, one.stop + 1, int(one.stop_in_gap))
        for number, one in enumerate(found.sequences, 1)
    ]
    rows: list[Any] = [_HEADER.split(",")]
    for branch, columns in enumerate(
        zip(found.sound, found.form, figures.round(4), strict=True), 1
    ):
        rows += [
            (branch, *name, 1, exploration.proposer.form_names[form], *values)
            if sound
            else (branch, *name, 0, *[None] * 7)
            for name, sound, form, values in zip(named, *(c.tolist() for c in columns), strict=True)
        ]
    return csv_text(rows)


def _page(
    exploration: Exploration, best: dict[tuple[int, int], int], lenses: dict[tuple[int, int], Lens]
) -> str:
    found = exploration.map
    layouts = {
        place: layout(lens, [0, exploration.spec.field_deg]) for place, lens in lenses.items()
    }
    longest = max(layouts.values(), key=lambda one: np.nanmax(one.rays[..., 0]))
    tallest = max(layouts.values(), key=lambda one: np.nanmax(one.rays[..., 1]))
    cells = {}
    for place, sequence in best.items():
        chart = layout_chart(layouts[place], width=180, height=90, beside=[longest, tallest])
        panel = chart.rows[0][0]
        x, y = (Scale("", axis.low, axis.high, ()) for axis in (panel.x, panel.y))
        at = place[0], sequence
        cells[place] = {
            "sketch": to_svg(replace(chart, rows=[[replace(panel, x=x, y=y)]])),
            "file": _file_name(*place),
            "groups": sequence_text(found.sequences[sequence].groups),
            "form": exploration.proposer.form_names[found.form[at]],
            "spot": exploration.axial_spot_um[at],
            "distance": exploration.working_distance[at],
        }
    return render(
        "explore.html",
        summary=exploration.spec.summary()[:3],
        count=found.sound.size,
        sequences=len(found.sequences),
        sound=100 * found.sound.mean(),
        forms={
            name: (found.form[found.sound] == i).mean()
            for i, name in enumerate(exploration.proposer.form_names)
        },
        branches=len(found.sound),
        elements=exploration.element_counts,
        lines=", ".join("dCFg"[: len(exploration.proposer.wavelengths_nm)]),
        cells=cells,
        length=x.high - x.low,
        trade_off_elements=charts.trade_off_elements(exploration),
        spots=to_svg(charts.spot_distributions(exploration)),
        distances=to_svg(charts.distance_distributions(exploration)),
        trade_off=to_svg(charts.trade_off(exploration)),
        uniformity=to_svg(charts.field_uniformity(exploration)),
    )
