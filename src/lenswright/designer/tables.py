"""A problem as the records that kernels read, with lengths in focal lengths."""

import math
from dataclasses import dataclass

import numpy as np

from lenswright.analysis.tolerance_grades import ARCMIN, FRINGE
from lenswright.arrays import Floats, Ints, Record
from lenswright.designer import moves
from lenswright.designer.layout import ANY_STOP, FRONT_STOP, MOVES, NEIGHBOURS, SEARCH
from lenswright.designer.origin import fill_originals
from lenswright.designer.problem import Problem
from lenswright.optimize.layout import ANGLE, GLASS_AXES, PUPIL, SETTING

_MOVE_ODDS = {
    moves.RANKED_GLASS: 8,
    moves.ANY_GLASS: 1,
    moves.NEAR_GLASS: 1,
    moves.CEMENT: 0.7,
    moves.SPLIT: 1,
    moves.BEND: 0.6,
    moves.REVERSE: 1,
    moves.RELOCATE: 3,
    moves.MOVE_STOP: 1.3,
    moves.RESPACE: 0.5,
    moves.SHIFT_POWER: 0.5,
    moves.EXCHANGE_GLASS: 1,
    moves.INSERT: 3,
    moves.CROSS: 2,
}
# As built, glass of twice the price must give an error that is smaller by 0.03 ln 2, or 2%.
_PRICE_WEIGHT = 0.03
_UNKNOWN_PRICE = 12.0  # that of a dear glass, since few cheap ones go unlisted


@dataclass(frozen=True)
class Tables:
    """Arrays alone, so that they travel to other machines at little cost."""

    indices: Floats
    setting: Record
    search: Record

    @classmethod
    def of(cls, problem: Problem) -> "Tables":
        setting, search = np.zeros(1, SETTING)[0], np.zeros(1, SEARCH)[0]
        _set_first_order(problem, setting)
        _set_colours(problem, setting)
        _set_glass(problem, setting, search)
        _set_errors(problem, setting)
        _set_forms(problem, search)
        if origin := problem.origin:
            rows = [problem.glasses.index(surface.glass) for surface in origin.surfaces[:-1]]
            fill_originals(setting, origin, [*rows, 0], problem.efl)
        return cls(problem.indices, setting, search)


def window_saving(problem: Problem) -> float:
    """How much nearer the object's window makes the object seem, in mm."""
    primary = problem.spec.wavelengths[0]
    return sum(f.thickness * (1 - 1 / f.glass.index(primary)) for f in problem.window if f.glass)


def _set_first_order(problem: Problem, setting: Record) -> None:
    geometry, efl = problem.geometry, problem.efl
    for name in ("finite", "distance_kind", "aperture_kind", "field_kind"):
        setting[name] = getattr(geometry, name)
    setting["aperture"] = geometry.aperture / (efl if geometry.aperture_kind == PUPIL else 1)
    setting["field"] = geometry.field / (1 if geometry.field_kind == ANGLE else efl)
    if geometry.finite:
        setting["solves_magnification"] = not problem.spec.efl
        setting["magnification"] = -geometry.magnification
        setting["distance"] = (geometry.distance - window_saving(problem)) / efl
    if problem.window:
        setting["window"] = problem.window[0].thickness / efl
        setting["window_glass"] = problem.glasses.index(problem.window[0].glass)
    media = [problem.immersion, *(face.glass for face in problem.plates)]
    rows = [problem.glasses.index(glass) for glass in media]
    gaps = np.array([0.0, *(face.thickness / efl for face in problem.plates)])
    setting["plate_faces"] = len(problem.plates)
    setting["plate_glass"][: len(rows)], setting["plate_thickness"][: len(rows)] = rows, gaps
    setting["plates_length"], setting["plates_air"] = (
        gaps.sum(),
        gaps @ (1 / problem.indices[rows, 0]),
    )


def wave_scale(problem: Problem) -> float:
    """The spot that common aberrations make, over their RMS optical path."""
    return 5 / problem.geometry.image_na


def _set_colours(problem: Problem, setting: Record) -> None:
    nm, share = np.array([(one.nm, one.weight) for one in problem.spec.spectrum]).T
    share /= share.sum()
    blueness = nm**-2 - share @ nm**-2
    spread = math.sqrt(share @ blueness**2)
    used = slice(len(nm))
    setting["colour_share"][used], setting["root_colour_share"][used] = share, np.sqrt(share)
    setting["wave_scale"][used] = wave_scale(problem) * nm[0] / nm
    setting["colour_mode"][used] = share * blueness / spread if spread > 1e-15 else 0.0


def _set_glass(problem: Problem, setting: Record, search: Record) -> None:
    indices, offered = problem.indices, slice(1, problem.choices + 1)
    axes = np.linalg.svd(indices[offered] - 1, full_matrices=False)[2][:GLASS_AXES]
    setting["axes"] = len(axes)
    setting["glass_axes"][: len(axes), : axes.shape[1]] = axes
    coordinates = indices @ axes.T
    search["glass_coordinates"][: len(axes), : len(indices)] = coordinates.T
    search["glasses"] = problem.choices
    search["neighbours"][1 : len(indices)] = 1 + _nearest(coordinates[1:, :2], problem.choices)
    glasses = [glass for glass in problem.glasses if glass]
    setting["price"][1 : len(indices)] = [one.relative_cost or _UNKNOWN_PRICE for one in glasses]
    setting["expansion"] = math.nan
    setting["expansion"][1 : len(indices)] = [g.expansion_ppm_per_k or math.nan for g in glasses]
    setting["price_weight"] = _PRICE_WEIGHT * problem.as_built


def _nearest(points: Floats, choices: int) -> Ints:
    """Each point's nearest others among the first `choices`, with each axis in its spread."""
    scaled = (points / (points.std(axis=0) + 1e-12)).astype(np.float32)
    distance = np.sum([np.subtract.outer(axis, axis[:choices]) ** 2 for axis in scaled.T], axis=0)
    np.fill_diagonal(distance, np.inf)
    count = min(NEIGHBOURS, max(choices - 1, 1))
    nearest: Ints = np.sort(np.argpartition(distance, count - 1)[:, :count])
    return nearest[:, np.arange(NEIGHBOURS) % count]


def _set_errors(problem: Problem, setting: Record) -> None:
    grade, efl, errors = problem.grade, problem.efl, setting["errors"]
    axial, lateral = grade.sigma(lateral=False), grade.sigma(lateral=True)
    setting["as_built"] = problem.as_built
    errors["radius_share"] = axial * grade.radius_percent / 100
    errors["fringe_sag"] = axial * 2 * grade.power_fringes * FRINGE / efl
    errors["thickness"] = axial * grade.thickness / efl
    errors["air_gap"] = axial * grade.air_gap / efl
    errors["index"], errors["abbe"] = axial * grade.index, axial * grade.abbe_percent / 100
    errors["wedge_length"] = lateral * grade.wedge / 2 / efl
    errors["wedge_angle"] = lateral * grade.wedge_arcmin * ARCMIN
    errors["decenter"] = lateral * grade.decenter / efl
    errors["tilt"] = lateral * grade.tilt_arcmin * ARCMIN


def _set_forms(problem: Problem, search: Record) -> None:
    spec, sequence = problem.spec, problem.spec.sequence or ()
    search["fewest"], search["most"] = problem.element_range
    search["groups"], search["sequence"][: len(sequence)] = len(sequence), sequence
    search["stop_rule"] = {"free": ANY_STOP, "front": FRONT_STOP}.get(str(spec.stop), spec.stop)
    search["stop_distance"] = (spec.stop_distance or 0.0) / problem.efl
    keeps_form = problem.origin and problem.origin.keeps_form
    odds = np.zeros(MOVES)
    for move in moves.KEEP_FORM if keeps_form else moves.KEEP_SEQUENCE if sequence else _MOVE_ODDS:
        odds[move] = _MOVE_ODDS[move]
    odds[moves.MOVE_STOP] *= bool(spec.field_deg) and spec.stop == "free"
    search["move_odds"] = odds.cumsum() / odds.sum()
