"""Speed of the tracer and of one least-squares iteration, on an eight-element objective.

python benchmarks/kernel.py [--optiland]
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from timing import best as best_time

from lenswright import Spec, write_lens
from lenswright.compiled import lean_kernel
from lenswright.designer.prescriptions import to_lens
from lenswright.designer.problem import Problem
from lenswright.designer.rounding import Rounding
from lenswright.designer.stages import exploring
from lenswright.designer.starts import random_starts
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Job, Workers
from lenswright.optimize.jacobian import linearise
from lenswright.optimize.least_squares import assemble, downhill, project
from lenswright.optimize.matrices import eliminate, substitute_back, substitute_forward
from lenswright.optimize.merit import evaluate, penalty_weight
from lenswright.trace.bundle import launch, propagate
from lenswright.trace.derivatives import NO_HEIGHTS, differentiate, seed_position
from lenswright.trace.layout import LANES


@lean_kernel
def trace_many(work, image, repeats, with_jacobian):
    for _ in range(repeats):
        for w in range(work.sampling.wavelengths):
            rays, path, index = work.bundles[w], work.path[w], work.index[w]
            launch(rays, path[0])
            propagate(work.surfaces, index, path, 0, image)
            if with_jacobian:
                seed_position(work.adjoints[0], 1.0, 0.0)
                seed_position(work.adjoints[1], 0.0, 1.0)
                differentiate(
                    work.surfaces,
                    index,
                    rays,
                    path,
                    image,
                    2,
                    NO_HEIGHTS,
                    work.adjoints,
                    work.slopes,
                )


@lean_kernel
def iterate_plainly(work, lens, repeats):
    """One trace, one Jacobian and one solve: no correction, retry or change of active limits."""
    for _ in range(repeats):
        evaluate(work, lens)
        linearise(work, lens)
        project(work, work.gradient)
        weight, n = penalty_weight(work, lens), work.variables
        assemble(work, weight)
        eliminate(work.factor, n, n)
        downhill(work, weight, work.slack, work.gradient, work.correction)
        substitute_forward(work.factor, n, n, work.correction)
        substitute_back(work.factor, n, n, work.correction)


def fastest(job):
    return best_time(job, seconds=60, repeats=5).wall


def tracer(workers, stage, lens):
    image, repeats = lens["last"][0] + 1, 10_000

    def traced(with_jacobian):
        workers.run(stage, Job(REFINE, lens))
        trace_many(workers.workspace(stage)[0], image, repeats, with_jacobian)

    steps = repeats * image * LANES * stage.bundles
    for name, flag in (("trace", False), ("trace with per-ray Jacobian", True)):
        one = fastest(partial(traced, flag))
        print(f"{name}: {one / steps * 1e9:.2f} ns a ray and surface")
    two = fastest(lambda: workers.map(traced, [True, True]))
    print(f"two threads: {2 * one / two:.2f} times the throughput")


def iterations(problem):
    """Returns the workers, their stage, and the best lens."""
    workers, stage = Workers(problem, 2), exploring(problem)
    work, goal = workers.workspace(stage)[0], problem.spec.goal
    batches = random_starts(workers, np.random.default_rng(0))
    starts = np.concatenate([next(batches) for _ in range(40)])
    starts, _ = workers.run(stage, Job(REFINE, starts, effort=1))
    job = Job(REFINE, starts[np.isfinite(starts["cost"]) & (starts["last"] == 16)], effort=30)
    seconds = fastest(partial(workers.run, stage, job))
    print(
        f"{goal}, {LANES * stage.bundles} rays: {seconds / work.iterations * 1e6:.1f} µs an "
        f"iteration, with {work.evaluations / work.iterations:.1f} traces"
    )
    lenses, _ = workers.run(stage, job)
    best, _ = workers.run(stage, Job(REFINE, lenses[[np.argmin(lenses["cost"])]], effort=1))
    plain = fastest(lambda: iterate_plainly(work, best[0], 5000)) / 5000
    print(f"{goal}, one plain iteration: {plain * 1e6:.1f} µs")
    return workers, stage, best


def optiland_iteration(lens):
    from optiland.fileio import load_zemax_file
    from optiland.optimization import LeastSquares, OptimizationProblem

    with tempfile.TemporaryDirectory() as scrap:
        write_lens(lens, Path(scrap, "lens.zmx"))
        optic = load_zemax_file(str(Path(scrap, "lens.zmx")))
    optic.ray_tracer.set_aiming("paraxial")  # its fastest; ours aims real rays
    problem = OptimizationProblem()
    for field in (0, 0.707, 1):
        where = {"optic": optic, "surface_number": -1, "Hx": 0, "Hy": field, "wavelength": "all"}
        rays = {"num_rays": 2, "distribution": "hexapolar"}
        problem.add_operand("rms_spot_size", target=0, weight=1, input_data=where | rays)
    problem.add_operand("f2", target=lens.efl, weight=1, input_data={"optic": optic})
    for number in range(1, len(lens.surfaces) + 1):
        for kind in ("radius", "thickness"):
            problem.add_variable(optic, kind, surface_number=number)
    optimiser = LeastSquares(problem)
    optimiser.optimize(maxiter=1, method_choice="trf")  # compiles its own kernels
    began = time.perf_counter()
    result = optimiser.optimize(maxiter=2, method_choice="trf", tol=1e-14)
    print(f"Optiland: {(time.perf_counter() - began) / result.njev:.2f} s an iteration")


def main():
    lines, glass = ["d", "C", "F", "g"], ["schott:N-*"]
    keys = {"efl": 12, "na": 0.35, "half_field_deg": 3, "wavelengths": lines, "glasses": glass}
    for goal in ("as-built", "spot"):
        problem = Problem.of(Spec(**keys, sequence=[1] * 8, goal=goal))
        workers, stage, best = iterations(problem)
    tracer(workers, stage, best)
    if "--optiland" in sys.argv:
        warnings.simplefilter("ignore")
        optiland_iteration(to_lens(problem, best[0], Rounding.of(problem)))


if __name__ == "__main__":
    main()
