"""The focimeter's report: every result, and the spots behind those most worth a look."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lenswright.errors import LenswrightError
from lenswright.formats.images import Image, read_image
from lenswright.hartmann.bench import Bench
from lenswright.hartmann.measurement import FLAGS, Measurement, Spots, written
from lenswright.report.page import render

MAX_DRAWN = 12


class HartmannReport:
    """Collects a batch. It keeps the spots of a few frames only, flagged ones first."""

    def __init__(self, bench: Bench, *, plus_cylinder: bool = False) -> None:
        self._bench, self._plus_cylinder = bench, plus_cylinder
        self._rows: list[dict[str, Any]] = []
        self._drawn: list[tuple[int, Path, Measurement]] = []

    def add(self, file: Path, result: Measurement | LenswrightError) -> None:
        row: dict[str, Any] = {"file": str(file), "error": None, "flags": ()}
        if isinstance(result, LenswrightError):
            row["error"] = str(result)
        else:
            row |= result.as_dict(plus_cylinder=self._plus_cylinder)
            row["cells"] = written(row)
            self._drawn.append((len(self._rows), file, result))
            self._drawn = sorted(self._drawn, key=lambda item: -len(item[2].flags))[:MAX_DRAWN]
        self._rows.append(row)

    def html(self) -> str:
        figures = {
            place: plot_measurement(result, read_image(file))
            for place, file, result in sorted(self._drawn, key=lambda item: item[0])
        }
        raised = {flag for row in self._rows for flag in row["flags"]}
        return render(
            "hartmann.html",
            bench=self._bench,
            rows=self._rows,
            figures=figures,
            flags={name: meaning for name, meaning in FLAGS.items() if name in raised},
        )


def plot_measurement(result: Measurement, frame: Image) -> Figure:
    """The frame with its used and rejected spots, the residuals, and the local power."""
    figure = Figure(figsize=(12, 3.9))
    panels = [figure.add_axes((left, 0.12, 0.26, 0.8)) for left in (0.005, 0.32, 0.64)]
    _draw_frame(panels[0], result, frame)
    _draw_residuals(panels[1], result)
    _draw_power(panels[2], figure.add_axes((0.91, 0.12, 0.012, 0.8)), result.spots)
    reach = 1.1 * np.abs(result.spots.holes_mm).max()
    for panel in panels[1:]:
        panel.set(xlim=(-reach, reach), ylim=(-reach, reach), xlabel="x on the plate, mm")
    panels[1].set_ylabel("y, mm")
    return figure


def _draw_frame(axes: Axes, result: Measurement, frame: Image) -> None:
    spots, used = result.spots, result.spots.wavefront.used
    every = np.vstack([spots.positions_px, spots.unmatched_px])
    left, top = np.maximum(every.min(axis=0) - result.pitch_px, 0).astype(int)
    right, bottom = np.minimum(every.max(axis=0) + result.pitch_px, frame.shape[::-1]).astype(int)
    crop = frame[top:bottom, left:right].astype(np.float32)
    scale = min(400 / max(crop.shape), 1)
    small = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    dark, bright = np.percentile(small, [2, 99.8])
    extent = (left - 0.5, right - 0.5, bottom - 0.5, top - 0.5)
    axes.imshow(small, cmap="gray", vmin=dark, vmax=bright, extent=extent, interpolation="none")
    size = 0.8 * 225 * result.pitch_px / max(crop.shape)  # the panel is 225 points wide
    left_out = np.vstack([spots.positions_px[~used], spots.unmatched_px])
    axes.plot(*spots.positions_px[used].T, "o", mfc="none", mec="#3ddc84", ms=size, mew=0.7)
    axes.plot(*left_out.T, "x", color="#ff5252", ms=size, mew=1.4)
    axes.set_title(f"{used.sum()} spots used (○), {len(left_out)} left out (×)", fontsize=11)
    axes.set_axis_off()


def _draw_residuals(axes: Axes, result: Measurement) -> None:
    spots, used = result.spots, result.spots.wavefront.used
    spacing = 1.8 * np.abs(spots.holes_mm).max() / np.sqrt(len(used))
    key = float(f"{max(3 * result.residual_px, 0.001):.1g}")
    starts = spots.holes_mm[used]
    ends = starts + spots.residuals_px[used] * spacing / key
    strokes = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*strokes.T, color="#1558a6", lw=1)
    axes.plot(*starts.T, ".", color="#1558a6", ms=2)
    axes.plot(*spots.holes_mm[~used].T, "x", color="#b3261e", ms=4)
    axes.set_title(f"Residuals; one pitch stands for about {key:g} px", fontsize=11)


def _draw_power(axes: Axes, bar: Axes, spots: Spots) -> None:
    holes = spots.holes_mm[spots.wavefront.used]
    power = np.trace(spots.wavefront.local_vergence(1e-3 * holes), axis1=1, axis2=2) / 2
    power -= np.trace(spots.wavefront.vergence) / 2
    limit = max(np.abs(power).max(), 0.06)
    levels = np.linspace(-limit, limit, 14)
    filled = axes.tricontourf(holes[:, 0], holes[:, 1], power, levels=levels, cmap="RdBu_r")
    axes.figure.colorbar(filled, cax=bar, ticks=np.linspace(-limit, limit, 5), format="%+.2f")
    axes.set_title("Local mean power less the centre's, D", fontsize=11)
