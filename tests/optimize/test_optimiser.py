"""The linear model against central differences, and the solver against NumPy and theory."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from lenswright import Spec, design, tolerance, wavefront
from lenswright.compiled import lean_kernel
from lenswright.designer.origin import Origin
from lenswright.designer.prescriptions import fields_of, in_setting, to_candidate, to_lens
from lenswright.designer.problem import Problem
from lenswright.designer.rounding import Rounding
from lenswright.designer.stages import SCORED_FIELDS, finishing
from lenswright.designer.starts import random_starts
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Job, Workers
from lenswright.optimize.jacobian import linearise
from lenswright.optimize.layout import FIRST_GLASS_KIND, LOCKED_CURVATURE, LOCKED_THICKNESS
from lenswright.optimize.matrices import (
    eliminate,
    multiply_rows,
    substitute_back,
    substitute_forward,
)
from lenswright.optimize.merit import start
from lenswright.optimize.variables import choose_variables, take_step

# Every limit is on, so that each has its row.
LIMITS = {"max_diameter": 90, "max_chief_ray_angle_deg": 60, "min_relative_illumination_percent": 9}
FINITE = {"max_conjugate_length": 900}
SETTINGS = {
    "far": {"efl": 50, "f_number": 3, "half_field_deg": 15, "cover_glass": 2},
    "distance": {"efl": 50, "object_distance": 300, "f_number": 4, "image_height": 9},
    "distance by NA": {"efl": 50, "object_distance": 200, "na": 0.08, "half_field_deg": 9},
    "magnification": {"efl": 50, "magnification": 0.5, "entrance_pupil": 9, "object_height": 20},
    "no focal length": {"object_distance": 90, "magnification": 1, "na": 0.06, "image_height": 9},
    "free": {"magnification": 0.4, "object_na": 0.03, "half_field_deg": 8},
}


@lean_kernel
def linear_model(work, indices, lens, moved, p, step):
    """Of the lens after a step in shape variable p, which goes into `moved`."""
    for q in range(work.variables):
        work.step[q] = step if q == p else 0.0
    take_step(work, lens, moved)
    if start(work, indices, moved) < np.inf:
        choose_variables(work, moved, True)
        linearise(work, moved)


@lean_kernel
def solve_normal_equations(rows, count, pivots, matrix, vector):
    multiply_rows(rows, count, rows.shape[1], matrix)
    eliminate(matrix, count, pivots)
    substitute_forward(matrix, count, pivots, vector)
    substitute_back(matrix, count, pivots, vector)


def traceable_lenses(problem):
    """One with the stop first, one with it last, and one with it in a gap."""
    workers, stage = Workers(problem, 1), finishing(problem, 30.0, False, problem.limits)
    batches = random_starts(workers, np.random.default_rng(1))
    starts = np.concatenate([next(batches) for _ in range(25)])
    lenses, _ = workers.run(stage, Job(REFINE, starts, effort=6))
    lenses = np.sort(lenses[np.isfinite(lenses["cost"]) & (lenses["last"] > 6)], order="cost")
    glass, stop, rows = lenses["glass"], lenses["stop"], np.arange(len(lenses))
    in_gap = (glass[rows, stop] == 0) & (glass[rows, stop - 1] == 0) & (stop > 1)
    return [lenses[kind][:1] for kind in (stop == 1, stop == lenses["last"], in_gap)]


def problem_of(name, **keys):
    # One wavelength, since the stop's size is differentiated at the primary alone.
    limits = LIMITS | (FINITE if name != "far" else {})
    spec = Spec(**SETTINGS[name] | keys, max_elements=4, wavelengths=["d"], limits=limits)
    return Problem.of(spec)


def check_slopes(problem, lens, on_wavefront):
    stage = finishing(problem, 30.0, on_wavefront, problem.limits)
    stage.sampling["aim_tolerance"] = 1e-12
    work, _ = Workers(problem, 1).workspace(stage)
    work.aperture, lens = 1.0, lens.copy()
    # Each element gets its own row of the glass table, to be varied alone.
    glass = lens["glass"][0]
    indices = np.vstack([problem.indices, problem.indices[glass]])
    glass[:] = (len(problem.indices) + np.arange(len(glass))) * (glass > 0)
    work.setting["expansion"], work.setting["price"] = np.nan, 1

    def values(table, p=-1, step=0.0):
        linear_model(work, table, lens[0], lens.copy()[0], p, step)
        return np.r_[work.residual[: work.rows], work.slack[: work.constraints]]

    size, n = abs(values(indices)[: work.rows]).max(), work.variables
    exact = np.c_[work.jacobian[:n, : work.rows], work.constraint_slopes[: work.constraints, :n].T]
    for p, (kind, s) in enumerate(zip(work.kind[:n], work.surface[:n], strict=True)):
        sides = []
        for step in (1e-6, -1e-6):
            table = indices.copy()
            if kind == FIRST_GLASS_KIND:
                table[glass[s]] += step * work.setting["glass_axes"][0, 0]
            sides.append(values(table, p, step))
        found = (sides[0] - sides[1]) / 2e-6
        if on_wavefront:
            # The model holds each field's reference point, which leaves the gradient exact.
            residuals = values(indices)[: work.ray_rows]
            gradients = (one[: work.ray_rows] @ residuals for one in (exact[p], found))
            assert next(gradients) == approx(next(gradients), rel=1e-4, abs=1e-6 * size)
        first = work.ray_rows if on_wavefront else 0
        assert exact[p, first:] == approx(found[first:], rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("name", SETTINGS)
def test_residuals_and_constraints_have_the_slopes_of_their_differences(name):
    problem = problem_of(name)
    for number, lens in enumerate(traceable_lenses(problem)):
        check_slopes(problem, lens, on_wavefront=number == 1)


@pytest.mark.parametrize("name", ["far", "no focal length"])
@pytest.mark.parametrize("on_wavefront", [False, True])
def test_aspheres_and_locks_have_the_slopes_of_their_differences(name, on_wavefront):
    plain = problem_of(name, cover_glass=0)
    lens = to_lens(plain, traceable_lenses(plain)[2][0], Rounding.of(plain))
    lens = lens.with_surface(1, conic=-0.4, asphere=(0, 1e-4, 0, 1e-6, 0, -1e-9))
    lens = lens.with_surface(len(lens.surfaces) - 1, asphere=(0, 0, 1e-5, -2e-6))
    locks = (0,) * (len(lens.surfaces) - 1) + (LOCKED_CURVATURE | LOCKED_THICKNESS * on_wavefront,)
    problem = Problem.of(plain.spec, Origin(lens, 0, locks, keeps_form=True))
    placed = in_setting(problem, list(lens.surfaces), lens.stop, lens.object_distance)
    check_slopes(problem, to_candidate(problem, placed), on_wavefront)


@pytest.mark.parametrize(
    "keys",
    [
        {"microscope": {"magnification": 10, "na": 0.25}, "cover_glass": 0.17},
        {"efl": 30, "magnification": 0.5, "na": 0.08, "image_height": 4, "object_window": 6},
    ],
)
def test_the_merit_predicts_the_analyses_and_the_monte_carlo(keys):
    """The analyses trace a reference sphere, and the Monte Carlo exact builds."""
    spec = Spec(**keys, max_elements=5, wavelength_weights=[3, 1, 2])
    problem, result = Problem.of(spec), design(spec, count=1, time=0.5)
    workers, stage = Workers(problem, 1), finishing(problem, 100.0, True, problem.limits)
    (best,), _ = workers.run(stage, Job(REFINE, result.pool[:1], effort=20))
    work, _ = workers.workspace(stage)
    workers.run(stage, Job(REFINE, np.array([best])))  # leaves its residuals in `work`
    per_wave = work.setting["wave_scale"][0] * spec.wavelengths[0] * 1e-6 / problem.efl

    spot_goal = Problem.of(spec.model_copy(update={"goal": "spot"}))
    lens = to_lens(problem, best, Rounding.of(spot_goal))
    lens = replace(lens, fields=fields_of(problem, lens.fields[-1].value, SCORED_FIELDS))
    nominal = np.linalg.norm(work.residual[: work.ray_rows]) / per_wave
    assert nominal == approx(np.sqrt(np.mean(wavefront(lens).rms_waves ** 2)), rel=0.02)
    built = tolerance(lens, trials=500).trials.rms_wavefront_waves
    assert best["spot"] / per_wave == approx(np.sqrt(np.mean(built**2)), rel=0.15)


@pytest.mark.parametrize(("count", "pivots"), [(1, 1), (7, 7), (33, 33), (20, 13)])
def test_normal_equations_agree_with_numpy(count, pivots):
    random = np.random.default_rng(count)
    rows, matrix, vector = random.normal(size=(40, 64)), np.zeros((64, 64)), random.normal(size=64)
    normal, given = rows[:count] @ rows[:count].T, vector[:count].copy()
    solve_normal_equations(rows, count, pivots, matrix, vector)
    a, b, c = normal[:pivots, :pivots], normal[:pivots, pivots:], normal[pivots:, pivots:]
    reduced = given[pivots:] - b.T @ np.linalg.solve(a, given[:pivots])
    assert vector[pivots:count] == approx(reduced)
    assert vector[:pivots] == approx(np.linalg.solve(a, given[:pivots] - b @ reduced))
    schur = c - b.T @ np.linalg.solve(a, b)
    assert np.triu(matrix[pivots:count, pivots:count]) == approx(np.triu(schur))


def test_a_thin_singlet_takes_the_best_form():
    # Coddington: spherical aberration is least at the shape factor 2 (n² − 1) / (n + 2).
    limits = {"min_center_thickness": 0.3, "max_center_thickness": 0.3, "min_edge_thickness": 0.1}
    spec = Spec(
        efl=100,
        f_number=20,
        half_field_deg=0,
        wavelengths=["d"],
        max_elements=1,
        goal="spot",
        glasses=["schott:N-BK7"],
        limits=limits,
    )
    front, back = design(spec).designs[0].lens.surfaces
    shape = (front.curvature + back.curvature) / (front.curvature - back.curvature)
    assert shape == approx(2 * (1.5168**2 - 1) / (1.5168 + 2), abs=0.01)
