"""Speed of the tracer and of one least-squares iteration, on an eight-element objective.

python benchmarks/kernel.py [--optiland]
"""

import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lenswright import Spec, write_lens
from lenswright.compiled import lean_kernel
from lenswright.designer.finish import to_lens
from lenswright.designer.problem import Problem
from lenswright.designer.stages import exploring
from lenswright.designer.starts import random_starts
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Worker
from lenswright.optimize.jacobian import linearise
from lenswright.optimize.least_squares import assemble, downhill, project
from lenswright.optimize.matrices import eliminate, substitute_back, substitute_forward
from lenswright.optimize.merit import evaluate, penalty_weight
from lenswright.trace.bundle import launch, propagate
from lenswright.trace.derivatives import differentiate
from lenswright.trace.layout import LANES


@lean_kernel
def trace_many(work, image, repeats, with_jacobian):
    for _ in range(repeats):
        for w in range(work.sampling.wavelengths):
            rays, path, index = work.bundles[w], work.path[w], work.index[w]
            launch(rays, path[0])
            propagate(work.surfaces, index, path, 0, image)
            if with_jacobian:
                differentiate(
                    work.surfaces, index, rays, path, image, False, work.adjoints, work.slopes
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
    times = []
    for _ in range(5):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def tracer(problem, stage, lens):
    workers, image, repeats = [Worker(problem), Worker(problem)], lens["last"][0] + 1, 10_000
    for worker in workers:
        worker.run(REFINE, stage, lens.copy())
    steps = repeats * image * LANES * stage.bundles
    for name, flag in (("trace", False), ("trace with per-ray Jacobian", True)):
        one = fastest(lambda flag=flag: trace_many(workers[0].work, image, repeats, flag))
        print(f"{name}: {one / steps * 1e9:.2f} ns a ray and surface")
    with ThreadPoolExecutor(2) as pool:
        two = fastest(
            lambda: list(pool.map(lambda w: trace_many(w.work, image, repeats, True), workers))
        )
    print(f"two threads: {2 * one / two:.2f} times the throughput")


def iteration(worker, stage, starts):
    seconds = fastest(lambda: worker.run(REFINE, stage, starts.copy(), effort=30))
    iterations, traces = worker.work.iterations, worker.work.evaluations
    print(
        f"least squares, {LANES * stage.bundles} rays: {seconds / iterations * 1e6:.1f} µs an "
        f"iteration, with {traces / iterations:.1f} traces for corrections and retries"
    )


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
    spec = Spec(
        efl=12, na=0.35, half_field_deg=3, wavelengths=lines, glasses=glass, sequence=[1] * 8
    )
    problem = Problem.of(spec)
    worker, stage = Worker(problem), exploring(problem)
    batches = random_starts(worker, np.random.default_rng(0))
    starts = np.concatenate([next(batches) for _ in range(40)])
    worker.run(REFINE, stage, starts, effort=1)
    starts = starts[np.isfinite(starts["cost"]) & (starts["last"] == 16)]
    iteration(worker, stage, starts)
    worker.run(REFINE, stage, starts, effort=30)
    best = starts[[np.argmin(starts["cost"])]]
    worker.run(REFINE, stage, best, effort=1)
    plain = fastest(lambda: iterate_plainly(worker.work, best[0], 5000)) / 5000
    print(f"one plain iteration: {plain * 1e6:.1f} µs")
    tracer(problem, stage, best)
    if "--optiland" in sys.argv:
        warnings.simplefilter("ignore")
        optiland_iteration(to_lens(problem, best[0]))


if __name__ == "__main__":
    main()
