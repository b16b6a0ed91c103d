"""The charts of an exploration: figures 8 to 11 of Côté et al. 2022."""

import numpy as np

from lenswright.arrays import Bools, Floats, Ints
from lenswright.designer.exploration import Exploration
from lenswright.generator.mapping import PROFILE_FIELDS
from lenswright.generator.objectives import airy_radius
from lenswright.report.chart import INK, Chart, Dots, Key, Line, Mark, Panel, Scale, covering, span

PERCENTILES = (5, 25, 50, 75, 95)
_BRANCHES = ("#4477aa", "#ee6677", "#228833", "#c9a800", "#33b5d9", "#aa3377", "#ee7733", "#777777")
_SPOT, _DISTANCE = "RMS spot on axis (µm)", "Working distance (mm)"


def spot_distributions(exploration: Exploration) -> Chart:
    return _distributions(exploration, exploration.axial_spot_um, _SPOT, _airy_um(exploration))


def distance_distributions(exploration: Exploration) -> Chart:
    return _distributions(exploration, exploration.working_distance, _DISTANCE, None)


def pareto_front(spot: Floats, distance: Floats) -> Ints:
    """The places of the lenses that none beats in both, the smallest spot first."""
    order = np.lexsort((-distance, spot))
    longest = np.maximum.accumulate(distance[order])
    front: Ints = order[np.diff(longest, prepend=-np.inf) > 0]
    return front


def trade_off_elements(exploration: Exploration) -> int:
    """The paper's eight, or the count nearest to it that has sound lenses."""
    counts = np.unique(exploration.map.elements[exploration.map.sound])
    return int(counts[abs(counts - 8).argmin()])


def trade_off(exploration: Exploration) -> Chart:
    chosen = exploration.map.sound & (exploration.map.elements == trade_off_elements(exploration))
    spot, distance = exploration.axial_spot_um, exploration.working_distance
    airy = _airy_um(exploration)
    y = covering(_SPOT, _percentiles(spot, chosen)[-1], airy)
    chosen &= spot <= y.high
    x = covering(_DISTANCE, distance[chosen])
    front = pareto_front(spot[chosen], distance[chosen])
    edge = Line(distance[chosen][front], spot[chosen][front], width=1.2)
    marks: list[Mark] = [
        Dots(distance[branch, shown], spot[branch, shown], _color(branch))
        for branch, shown in enumerate(chosen)
    ]
    keys = [Key(f"Branch {branch + 1}", _color(branch)) for branch in range(len(chosen))]
    panel = Panel(x, y, [*marks, edge, _level(x, airy)])
    return Chart([[panel]], 620, 340, [*keys, Key("Pareto front"), _airy_key(airy)])


def field_uniformity(exploration: Exploration) -> Chart:
    spots, airy = exploration.spot_profiles_um(), _airy_um(exploration)
    levels = np.transpose([_percentiles(one, np.isfinite(one)) for one in spots.T])
    x, fields = span("Relative field", 0, 1, 5), np.array(PROFILE_FIELDS)
    around = np.append(fields, fields[::-1])
    bands = [
        Line(around, np.append(levels[i], levels[-1 - i, ::-1]), tint, fill=tint)
        for i, tint in enumerate(("#dbe8f6", "#a9c8ea"))
    ]
    marks = [*bands, Line(fields, levels[2], "#1f6fc5"), _level(x, airy)]
    keys = [Key("5 to 95%", bands[0].color), Key("25 to 75%", bands[1].color)]
    panel = Panel(x, covering("RMS spot (µm)", levels, airy), marks)
    return Chart([[panel]], 340, 340, [*keys, Key("Median", "#1f6fc5"), _airy_key(airy)])


def _distributions(
    exploration: Exploration, values: Floats, label: str, airy: float | None
) -> Chart:
    """A panel for each count of elements, with a box for each branch."""
    found, branches = exploration.map, len(values)
    masks = [found.sound & (found.elements == count) for count in exploration.element_counts]
    levels = np.array([list(map(_percentiles, values, mask)) for mask in masks])
    x = Scale("Branch", 0.4, branches + 0.6, tuple(range(1, branches + 1)))
    panels = []
    for count, boxes in zip(exploration.element_counts, levels, strict=True):
        marks: list[Mark] = [_level(x, airy)] if airy else []
        for branch, box in enumerate(boxes):
            at, color = branch + 1.0, _color(branch)
            marks += [
                Line(np.full(2, at), box[[0, 4]], color),
                Line(at + 0.3 * np.array([-1, 1, 1, -1]), box[[1, 1, 3, 3]], color, fill=color),
                Line(at + 0.3 * np.array([-1, 1]), box[[2, 2]]),
            ]
        # Spots shrink several times over from five elements to ten.
        y = covering(label, boxes, airy) if airy else covering(label, levels)
        panels.append(Panel(x, y, marks, f"{count} element{'s' * (count > 1)}"))
    return Chart(
        [row for row in (panels[:3], panels[3:]) if row],
        300,
        170,
        [_airy_key(airy)] if airy else [],
    )


def _percentiles(values: Floats, chosen: Bools) -> Floats:
    return np.percentile(values[chosen] if chosen.any() else [np.nan], PERCENTILES)


def _airy_um(exploration: Exploration) -> float:
    return 1000 * airy_radius(exploration.na)


def _airy_key(radius_um: float) -> Key:
    return Key(f"Airy radius, {radius_um:.2f} µm", dashed=True)


def _level(x: Scale, y: float) -> Line:
    return Line(np.array([x.low, x.high]), np.full(2, y), INK, dashed=True, width=1)


def _color(branch: int) -> str:
    return _BRANCHES[branch % len(_BRANCHES)]
