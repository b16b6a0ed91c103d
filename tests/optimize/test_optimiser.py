"""The linear model against central differences, and the solver against NumPy and theory."""

import numpy as np
import pytest
from pytest import approx

from lenswright import Spec, design
from lenswright.compiled import lean_kernel
from lenswright.designer.problem import Problem
from lenswright.designer.stages import finishing
from lenswright.designer.starts import random_starts
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Worker
from lenswright.optimize.jacobian import choose_variables, linearise
from lenswright.optimize.layout import FIRST_GLASS_KIND, ROWS
from lenswright.optimize.matrices import (
    eliminate,
    multiply_rows,
    substitute_back,
    substitute_forward,
)
from lenswright.optimize.merit import start
from lenswright.trace.layout import CURVATURE


@lean_kernel
def linear_model(work, indices, lens):
    start(work, indices, lens)
    choose_variables(work, lens, True)
    linearise(work, lens)


@lean_kernel
def solve_normal_equations(rows, count, pivots, matrix, vector):
    multiply_rows(rows, count, rows.shape[1], matrix)
    eliminate(matrix, count, pivots)
    substitute_forward(matrix, count, pivots, vector)
    substitute_back(matrix, count, pivots, vector)


def traceable_lenses(worker, stage):
    """One with the stop first, one with it last, and one with it in a gap."""
    batches = random_starts(worker, np.random.default_rng(1))
    lenses = np.concatenate([next(batches) for _ in range(20)])
    worker.run(REFINE, stage, lenses, effort=4)
    lenses = lenses[np.isfinite(lenses["cost"]) & (lenses["last"] > 6)]
    glass, stop, rows = lenses["glass"], lenses["stop"], np.arange(len(lenses))
    in_gap = (glass[rows, stop] == 0) & (glass[rows, stop - 1] == 0) & (stop > 1)
    return [lenses[kind][:1] for kind in (stop == 1, stop == lenses["last"], in_gap)]


def test_residuals_and_constraints_have_the_slopes_of_their_differences():
    # One wavelength, since the stop's size is differentiated at the primary alone.
    spec = Spec(efl=50, f_number=3, half_field_deg=15, max_elements=4, wavelengths=["d"])
    problem = Problem.of(spec)
    worker, stage = Worker(problem), finishing(problem, 30.0, 0.0)
    stage.sampling["aim_tolerance"] = 1e-13
    work, length = worker.work, stage.bundles * ROWS

    def values(lens, indices):
        linear_model(work, indices, lens[0])
        return np.r_[work.residual[:length], work.slack[: work.constraints]]

    for lens in traceable_lenses(worker, stage):
        # Each element gets its own row of the glass table, to be varied alone.
        glass = lens["glass"][0]
        indices = np.vstack([[1.0], problem.indices[glass[1:]]])
        glass[:] = np.arange(len(glass)) * (glass > 0)
        values(lens, indices)
        n = work.variables
        exact = np.c_[work.jacobian[:n, :length], work.constraint_slopes[: work.constraints, :n].T]
        for p, (kind, s) in enumerate(zip(work.kind[:n], work.surface[:n], strict=True)):
            sides = []
            for step in (1e-6, -1e-6):
                moved, table = lens.copy(), indices.copy()
                if kind == FIRST_GLASS_KIND:
                    table[s] += step * work.glass_axes[0, 0]
                elif kind != CURVATURE and s == lens["last"][0]:
                    moved["defocus"] += step
                else:
                    moved["curvature" if kind == CURVATURE else "thickness"][0, s] += step
                sides.append(values(moved, table))
            assert exact[p] == approx((sides[0] - sides[1]) / 2e-6, rel=1e-4, abs=1e-6)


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
        glasses=["schott:N-BK7"],
        limits=limits,
    )
    front, back = design(spec).designs[0].lens.surfaces
    shape = (front.curvature + back.curvature) / (front.curvature - back.curvature)
    assert shape == approx(2 * (1.5168**2 - 1) / (1.5168 + 2), abs=0.01)
