"""Quality and cost of `lenswright design`.

    python benchmarks/design.py specs FOLDER [--time S] [--starts NAME] [--judge judge.py]
    python benchmarks/design.py starts [--time S] [--count N]
    python benchmarks/design.py startup

`specs` runs the command on each .toml of a folder that has a reference.csv (spec, rms_spot_um).
`starts` compares the sources of starting points on random specifications that nothing trained on.
"""

import argparse
import csv
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

PROGRAM = Path(sys.executable).with_name("lenswright")


def run(*arguments, **environment):
    """Seconds and peak megabytes of one command."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ | environment
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def specs(options):
    with (options.folder / "reference.csv").open() as file:
        references = {row["spec"]: float(row["rms_spot_um"]) for row in csv.DictReader(file)}
    extra = ["--starts", options.starts] + (["--time", options.time] if options.time else [])
    ratios, made = [], []
    with tempfile.TemporaryDirectory() as scrap:
        for name, reference in references.items():
            spec, spots, costs = options.folder / f"{name}.toml", [], []
            for seed in range(options.seeds):
                out = Path(scrap, f"{name}-{seed}")
                costs.append(run("design", spec, "--out", out, "--seed", seed, *extra))
                designs = json.loads((out / "designs.json").read_text())["designs"]
                spots.append(designs[0]["rms_spot_um"])
                made += [(spec, out / one["file"], one["rms_spot_um"]) for one in designs]
            ratios.append(np.median(spots) / reference)
            seconds, megabytes = np.max(costs, axis=0)
            print(
                f"{name:30} ratio {ratios[-1]:.3f}  spots {np.round(spots, 4)} µm  "
                f"{seconds:.1f} s  {megabytes:.0f} MB  {len(designs)} designs",
                flush=True,
            )
        print(f"geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}", flush=True)
        if options.judge:
            check(options.judge, made)


@cache
def load_judge(script):
    return runpy.run_path(str(script))["judge"]


def verdict_on(script, spec, path):
    return load_judge(script)(tomllib.loads(spec.read_text(encoding="utf-8")), path)


def check(script, made):
    spec_paths, paths, ours = zip(*made, strict=True)
    with ProcessPoolExecutor() as pool:
        verdicts = list(pool.map(partial(verdict_on, script), spec_paths, paths))
    broken = [(path, one) for path, one in zip(paths, verdicts, strict=True) if one["faults"]]
    for path, verdict in broken:
        print(path.parent.name, verdict)
    error = np.max(abs(np.array([one.get("rms_spot_um", np.nan) for one in verdicts]) / ours - 1))
    print(f"{len(broken)} of {len(made)} break a limit; spots differ by {error:.3%} at most")


def starts(options):
    from lenswright import InfeasibleError, design
    from lenswright.designer.random_specs import random_spec

    random, rows = np.random.default_rng(options.seed), []
    while len(rows) < options.count:
        spec = random_spec(random)
        try:
            results = [design(spec, time=options.time, starts=arm) for arm in options.arms]
        except InfeasibleError:
            print("skipped one for which some source found no lens")
            continue
        rows.append([spec.max_elements, *(result.designs[0].rms_spot_um for result in results)])
    table = np.array(rows)
    many = table[:, 0] >= 8
    for arm, ratio in zip(options.arms, (table[:, 1:] / table[:, 1:2]).T, strict=True):
        error = np.log(ratio).std() / len(ratio) ** 0.5
        print(
            f"{arm:8} {geometric_mean(ratio):.3f} ± {error:.3f} of {options.arms[0]}; "
            f"{geometric_mean(ratio[many]):.3f} on the {many.sum()} of eight elements or more"
        )


def startup(_):
    print(f"--help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as scrap:
        job = ["design", "--efl", 50, "--f-number", 4, "--half-field-deg", 5, "--time", 0.1]
        for name in ("first", "second"):
            seconds, megabytes = run(*job, "--out", Path(scrap, name), LENSWRIGHT_CACHE=scrap)
            print(f"{name} run: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    job = jobs.add_parser("specs")
    job.add_argument("folder", type=Path)
    job.add_argument("--time", type=float)
    job.add_argument("--seeds", type=int, default=3)
    job.add_argument("--starts", default="model")
    job.add_argument("--judge", type=Path, help="a script with judge(spec, path)")
    job.set_defaults(job=specs)
    job = jobs.add_parser("starts")
    job.add_argument("--time", type=float, default=2.0)
    job.add_argument("--count", type=int, default=24)
    job.add_argument("--seed", type=int, default=2027)
    job.add_argument("--arms", nargs="+", default=["random", "network", "archive", "model"])
    job.set_defaults(job=starts)
    jobs.add_parser("startup").set_defaults(job=startup)
    chosen = parser.parse_args()
    chosen.job(chosen)
