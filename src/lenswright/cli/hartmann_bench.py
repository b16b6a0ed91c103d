"""`lenswright hartmann calibrate` and `simulate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from lenswright.cli.hartmann_options import BenchFile, Reference, print_prescription, table_heading
from lenswright.cli.measuring import Overwrite, Seed, refuse_outputs
from lenswright.errors import InputError, LenswrightError

_STOCK_POWERS = (-2.5, -2.25, -2.0, -1.75, -1.5)


def calibrate(
    lenses: Annotated[Path, typer.Argument(help="A table of frames and their known powers.")],
    bench: BenchFile,
    reference: Reference,
    out: Annotated[Path, typer.Option(help="The calibrated bench file to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Fit the bench's distances to frames of lenses of known power."""
    from lenswright import hartmann
    from lenswright.files import write_file

    refuse_outputs(out, overwrite=overwrite)
    standards = hartmann.read_lens_list(lenses)
    result = hartmann.calibrate(hartmann.Bench.load(bench), reference, standards)
    write_file(out, result.bench.as_toml(), overwrite=overwrite)
    for standard, residual in zip(standards, result.residuals_d, strict=True):
        typer.echo(f"{standard.frame}  measured less known: {residual:+z.4f} D")
    for name in ("plate_to_sensor", "support_height"):
        value, sigma = getattr(result.bench, name), getattr(result.bench, f"{name}_sigma")
        typer.echo(f"{name} = {value:z.4f} ±{1.96 * sigma:.4f} mm (95%)")
    typer.echo(f"Wrote {out}")


def simulate(
    out: Annotated[Path, typer.Argument(help="The folder to fill.")],
    lens: Annotated[
        list[str] | None, typer.Option(help="A prescription, such as '-2.25 -0.50 x 90'.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="Else, this many at random.")] = 6,
    dust: Annotated[int, typer.Option(min=0, max=1000, help="Specks on each lens.")] = 10,
    addition: Annotated[
        float, typer.Option(min=0, max=5, help="Make progressives with this addition, in D.")
    ] = 0.0,
    stock: Annotated[
        int, typer.Option(min=0, max=1000, help="Frames of each of five stock lenses, for train.")
    ] = 0,
    bench: Annotated[Path | None, typer.Option(help="A bench other than the default.")] = None,
    rig: Annotated[Path | None, typer.Option(help="Another plate or camera, in TOML.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a bench file, frames and their true values, and measure the frames."""
    import numpy as np

    from lenswright import hartmann
    from lenswright.files import write_file
    from lenswright.formats.images import write_png
    from lenswright.hartmann.frames import in_parallel
    from lenswright.hartmann.listing import lens_list_text
    from lenswright.hartmann.simulator import DEFAULT_BENCH, random_lens, stock_lens

    simulator = hartmann.Simulator(
        hartmann.Bench.load(bench) if bench else DEFAULT_BENCH,
        hartmann.Rig.load(rig) if rig else None,
    )
    random = np.random.default_rng(seed)
    orders = [hartmann.Prescription.parse(text) for text in lens or []]
    made = {
        out / f"lens-{number}.png": random_lens(random, order, addition)
        for number, order in enumerate(orders or [None] * count, 1)
    }
    bench_file, reference, truth = out / "bench.toml", out / "reference.png", out / "truth.csv"
    shots = [(reference, None, 0), *((file, glass, dust) for file, (_, glass) in made.items())]
    shots += [
        (out / "stock" / f"{power:+.2f}" / f"{number}.png", stock_lens(power, 1.6, random), 0)
        for power in _STOCK_POWERS
        for number in range(1, stock + 1)
    ]
    refuse_outputs(bench_file, truth, *(shot[0] for shot in shots), overwrite=overwrite)
    seeds = random.integers(2**32, size=len(shots)).tolist()

    def expose(number: int) -> None:
        file, glass, specks = shots[number]
        frame = simulator.frame(glass, dust=specks, seed=seeds[number])
        write_png(file, frame, overwrite=overwrite)

    for problem in filter(None, in_parallel(expose, range(len(shots)))):
        raise InputError(str(problem))
    write_file(bench_file, simulator.bench.as_toml(), overwrite=overwrite)
    listed = [(file.name, order, glass.index) for file, (order, glass) in made.items()]
    write_file(truth, lens_list_text(listed), overwrite=overwrite)

    shown = list(made)[:12]
    width = max(len(file.name) for file in shown)
    results = hartmann.Focimeter(simulator.bench, reference).measure_all(shown)
    typer.echo(table_heading(width))
    for file, result in zip(shown, results, strict=True):
        row = {"error": result} if isinstance(result, LenswrightError) else result.as_dict()
        print_prescription({"file": file.name} | row, width)
        true = made[file][0].in_minus_cylinder()
        typer.echo(
            f"{'true':>{width}}{true.sphere:+11.3f}{true.cylinder:+z17.3f}{true.axis_deg:17.1f}"
            f"{true.prism_x:+z14.3f}{true.prism_y:+z16.3f}"
        )
    common = "--bench bench.toml --reference reference.png"
    typer.echo(
        f"\nNext, after `cd {shlex.quote(str(out))}`:\n"
        f"  lenswright hartmann measure lens-*.png {common} --report report.html\n"
        f"  lenswright hartmann judge --orders truth.csv {common}\n"
        f"  lenswright hartmann calibrate truth.csv {common} --out calibrated.toml"
        + "\n  lenswright hartmann train stock --out stock.json"
        * bool(stock)
    )
