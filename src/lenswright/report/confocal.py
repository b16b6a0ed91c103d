"""An array's report: maps, a histogram, the yield, and the worst fits."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.confocal.library import Library
from lenswright.confocal.results import FLAGS, Limits, Results
from lenswright.confocal.scans import Scans
from lenswright.report.page import render

_WORST, _LISTED = 6, 100


class ConfocalReport:
    """Collects the blocks of a measurement, keeping three numbers for each lens."""

    def __init__(
        self, scans: Scans, setup: Setup, limits: Limits, method: str, columns: int | None = None
    ) -> None:
        self._scans, self._setup, self._limits, self._method = scans, setup, limits, method
        self._columns, self._count = columns, 0
        self._values: list[Floats] = []
        self._flags: Counter[str] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._worst: list[tuple[float, int, dict[str, Any]]] = []
        self._listed: list[dict[str, Any]] = []

    def add(self, block: Results) -> None:
        self._values.append(np.array([block.w040, block.focus_um, block.doubtful]))
        self._flags.update({name: int(block.flagged(name).sum()) for name in FLAGS})
        self._verdicts.update(self._limits.count(block))
        badness = np.nan_to_num(block.residual + block.doubtful)
        worst = np.argsort(-badness)[: min(_WORST, np.count_nonzero(badness))]
        rows = zip(worst.tolist(), block.rows(worst), strict=True)
        self._worst += [(badness[lens], self._count + lens, row) for lens, row in rows]
        self._worst = sorted(self._worst, key=lambda item: -item[0])[:_WORST]
        short = len(self._scans.names) <= _LISTED
        listed = np.flatnonzero(short | (block.flag_bits > 0))[: _LISTED - len(self._listed)]
        self._listed += block.rows(listed)
        self._count += len(block)

    def html(self) -> str:
        w040, focus, doubtful = np.hstack(self._values)
        sound = w040[doubtful == 0]
        cells = self._cells()
        return render(
            "confocal.html",
            setup=self._setup,
            method=self._method,
            limits=self._limits,
            count=self._count,
            verdicts=self._verdicts,
            flags={name: (count, FLAGS[name]) for name, count in self._flags.items() if count},
            spread=(sound.mean(), sound.std()) if len(sound) else None,
            maps=plot_maps(cells, w040, focus, doubtful),
            histogram=plot_histogram(sound, self._limits, self._count),
            worst=self._plot_worst() if self._worst else None,
            listed=self._listed,
        )

    def _cells(self) -> Any:
        if self._scans.places is not None:
            return self._scans.places[:, :2].astype(int).T - 1
        return np.divmod(np.arange(self._count), self._columns) if self._columns else None

    def _plot_worst(self) -> Figure:
        figure, library = Figure(figsize=(12, 3 * -(-len(self._worst) // 3))), Library(self._setup)
        height, z = figure.get_figheight(), np.sort(self._scans.z_um)
        layout = {"left": 0.06, "right": 0.99, "top": 1 - 0.5 / height, "bottom": 0.5 / height}
        grid = figure.add_gridspec(round(height / 3), 3, hspace=0.55, wspace=0.22, **layout)
        fine = np.linspace(z[0], z[-1], 400)
        for place, (_, lens, row) in enumerate(self._worst):
            axes, measured = figure.add_subplot(grid[place]), self._scans.curves(lens, lens + 1)[0]
            known, values = np.isfinite(measured), (row["w040"], row["focus_um"])
            at_samples, smooth = (
                library.curves(where, *values, row["astigmatism"] or 0)[0]
                for where in (z[known], fine)
            )
            scaling = np.polyfit(at_samples, measured[known], 1)
            stride = known.sum() // 300 + 1
            axes.plot(z[known][::stride], measured[known][::stride], ".", ms=3.5, color="#1c2530")
            axes.plot(fine, np.polyval(scaling, smooth), color="#d9730d", lw=1.2)
            title = f"{row['lens'][:24]}: w040 {row['w040']:+.3f}, residual {row['residual']:.2%}"
            axes.set_title(f"{title}\n{', '.join(row['flags'])}", fontsize=10, parse_math=False)
            axes.set_xlabel("z, µm")
        return figure


def plot_maps(cells: Any, w040: Floats, focus_um: Floats, doubtful: Floats) -> Figure:
    """Aberration and focus by row and column, or by the lens's number if `cells` is None."""
    figure = Figure(figsize=(12, 3.4 if cells is None else 4.9))
    shown = (("Spherical aberration w040, waves", w040), ("Paraxial focus, µm", focus_um))
    for left, (title, values) in zip((0.06, 0.56), shown, strict=True):
        axes = figure.add_axes((left, 0.14 if cells is None else 0.1, 0.35, 0.78))
        axes.set_title(title, fontsize=11)
        if cells is None:
            _draw_series(axes, values, doubtful)
            continue
        grid = np.full([index.max() + 1 for index in cells], np.nan)
        grid[*cells] = np.where(doubtful, np.nan, values)
        low, high = np.nanpercentile(grid, [0.2, 99.8]) if np.isfinite(grid).any() else (0, 1)
        extent = (0.5, grid.shape[1] + 0.5, grid.shape[0] + 0.5, 0.5)
        stride = max(grid.shape) // 1001 + 1
        image = axes.imshow(
            grid[::stride, ::stride], vmin=low, vmax=high, extent=extent, interpolation="none"
        )
        axes.set(xlabel="Column", ylabel="Row", facecolor="#e0457b")
        figure.colorbar(image, cax=figure.add_axes((left + 0.355, 0.1, 0.012, 0.78)))
    return figure


def plot_histogram(w040: Floats, limits: Limits, count: int) -> Figure:
    """The spread of the aberration, and the share of all `count` lenses within a tolerance."""
    figure = Figure(figsize=(12, 3.4))
    spread, passing = (figure.add_axes((left, 0.15, 0.4, 0.75)) for left in (0.06, 0.56))
    heights, edges = np.histogram(w040, int(np.clip(np.sqrt(len(w040)), 10, 60)))
    spread.stairs(heights, edges, fill=True, color="#1558a6")
    for side in (-1, 1):
        spread.axvline(limits.nominal + side * limits.tolerance, color="#b3261e", ls="--", lw=1)
    spread.set(xlabel="w040, waves", ylabel="Lenses")
    deviations = np.sort(np.abs(w040 - limits.nominal))
    tolerances = np.linspace(0, 1.1 * deviations.max(initial=limits.tolerance), 300)
    passing.plot(tolerances, 100 * np.searchsorted(deviations, tolerances) / count, color="#1558a6")
    passing.axvline(limits.tolerance, color="#b3261e", ls="--", lw=1)
    passing.set(xlabel="Tolerance, waves", ylabel="Lenses within it, %", ylim=(0, 102))
    return figure


def _draw_series(axes: Axes, values: Floats, doubtful: Floats) -> None:
    numbers = np.arange(1, len(values) + 1)
    for chosen, colour in ((doubtful == 0, "#1558a6"), (doubtful > 0, "#e0457b")):
        dense = len(values) > 2000
        style: Any = {"color": colour, "ms": 1 if dense else 6, "rasterized": dense}
        axes.plot(numbers[chosen], values[chosen], ".", **style)
    axes.set_xlabel("Lens")
