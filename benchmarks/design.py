"""The quality of `lenswright design`.

    python benchmarks/design.py specs FOLDER [--time S] [--starts NAME] [--judge judge.py]
    python benchmarks/design.py curve FOLDER PICTURE.png
    python benchmarks/design.py as-built
    python benchmarks/design.py starts [--time S] [--count N]

`specs` runs the command on each .toml of a folder that has a reference.csv (spec, rms_spot_um), and
`curve` plots that against time. `as-built` compares the two goals on objectives. `starts` compares
the sources of starting points on random specifications that nothing trained on.
"""

import argparse
import csv
import json
import runpy
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from timing import command, markdown

# Magnification, NA and working distance.
OBJECTIVES = [(10, 0.3, 8.0), (20, 0.4, 3.0), (20, 0.42, 12.0), (40, 0.6, 1.0)]
SCRAP = tempfile.TemporaryDirectory()


def designed(spec, *options):
    """The designs, each with its `path`, and the run."""
    out = Path(tempfile.mkdtemp(dir=SCRAP.name))
    run = command("design", spec, "--out", out, *options)
    designs = json.loads((out / "designs.json").read_text())["designs"]
    return [one | {"path": out / one["file"]} for one in designs], run


def references(folder):
    with (folder / "reference.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {folder / f"{row['spec']}.toml": float(row["rms_spot_um"]) for row in rows}


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def specs(options):
    extra = ["--starts", options.starts] + (["--time", options.time] if options.time else [])
    ratios, made, rows = [], [], []
    for spec, reference in references(options.folder).items():
        runs = [designed(spec, "--seed", seed, *extra) for seed in range(options.seeds)]
        spots = [designs[0]["rms_spot_um"] for designs, _ in runs]
        made += [(spec, one["path"], one["rms_spot_um"]) for designs, _ in runs for one in designs]
        ratios.append(np.median(spots) / reference)
        seconds, megabytes = np.max([(run.time.wall, run.megabytes) for _, run in runs], axis=0)
        figures = (
            f"{np.median(spots):#.3g}",
            f"{ratios[-1]:.2f}",
            f"{max(spots) / min(spots) - 1:.0%}",
        )
        rows.append([spec.stem, *figures, f"{seconds:.1f}", f"{megabytes:.0f}"])
    header = ["Specification", "Spot, µm", "Over the reference", "Spread", "Time, s", "MB"]
    print(markdown(header, rows), f"geometric mean {geometric_mean(ratios):.3f}", flush=True)
    if options.judge:
        check(options.judge, made)


def curve(options):
    from matplotlib.figure import Figure

    wanted, ratios = references(options.folder), []
    for seconds in options.times:
        spots = [designed(spec, "--time", seconds)[0][0]["rms_spot_um"] for spec in wanted]
        ratios.append(np.divide(spots, list(wanted.values())))
        print(
            f"{seconds:g} s: {geometric_mean(ratios[-1]):.3f}", np.round(ratios[-1], 3), flush=True
        )
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(options.times, ratios, ".-", lw=1, label=[spec.stem for spec in wanted])
    axes.plot(
        options.times, list(map(geometric_mean, ratios)), "ko-", lw=2.5, label="geometric mean"
    )
    axes.set(xscale="log", xlabel="--time, in seconds", ylabel="Best spot over the reference")
    axes.set_xticks(options.times, map("{:g}".format, options.times))
    axes.set_ylim(0)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    figure.savefig(options.picture, dpi=110)


def as_built(_):
    from lenswright import Spec

    path, rows = Path(SCRAP.name, "objective.toml"), []
    for (magnification, na, distance), elements in product(OBJECTIVES, (8, 10)):
        spec = Spec(
            microscope={"magnification": magnification, "na": na},
            cover_glass=0.17,
            wavelengths=["d", "C", "F", "g"],
            max_elements=elements,
            limits={"min_working_distance": distance},
        )
        path.write_text(spec.to_toml())
        runs = [designed(path, "--goal", goal) for goal in ("spot", "as-built")]
        waves, seconds = np.transpose([(d[0]["as_built_waves"], run.time.wall) for d, run in runs])
        name = f"{magnification}x/{na:.2f}, {distance:g} mm"
        errors = (f"{value:.3f}" for value in (*waves, waves[1] / waves[0]))
        rows.append(
            [name, elements, *errors, *(f"{v:.1f}" for v in (*seconds, seconds[1] / seconds[0]))]
        )
    goals = ["`spot`", "`as-built`", "Ratio"]
    print(markdown(["Objective, working distance", "Elements", *goals, *goals], rows))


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    job = jobs.add_parser("specs")
    job.add_argument("folder", type=Path)
    job.add_argument("--time", type=float)
    job.add_argument("--seeds", type=int, default=5)
    job.add_argument("--starts", default="model")
    job.add_argument("--judge", type=Path, help="a script with judge(spec, path)")
    job.set_defaults(job=specs)
    job = jobs.add_parser("starts")
    job.add_argument("--time", type=float, default=2.0)
    job.add_argument("--count", type=int, default=24)
    job.add_argument("--seed", type=int, default=2027)
    job.add_argument("--arms", nargs="+", default=["random", "network", "archive", "model"])
    job.set_defaults(job=starts)
    job = jobs.add_parser("curve")
    job.add_argument("folder", type=Path)
    job.add_argument("picture", type=Path)
    job.add_argument("--times", type=float, nargs="+", default=[0.3, 1, 3, 10, 60])
    job.set_defaults(job=curve)
    jobs.add_parser("as-built").set_defaults(job=as_built)
    chosen = parser.parse_args()
    chosen.job(chosen)
