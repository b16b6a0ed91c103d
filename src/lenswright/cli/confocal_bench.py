"""`lenswright confocal calibrate`, `plan` and `simulate`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lenswright.cli.measuring import AsJson, Overwrite, Seed, refuse_outputs

ScanFile = Annotated[
    Path, typer.Argument(help="A table (z, then a column a lens), a TIFF stack, or a folder.")
]
SetupFile = Annotated[Path, typer.Option(help="The lens, light and pinhole, in TOML.")]
ZStep = Annotated[
    float | None,
    typer.Option(help="A stack's mirror travel per frame; negative if towards the lens."),
]
ZStart = Annotated[float, typer.Option(help="The mirror position of a stack's first frame.")]
Step = Annotated[
    float | None, typer.Option(help="The mirror's step. By default, a tenth of the peak's width.")
]
Samples = Annotated[int, typer.Option(help="How many mirror positions.")]
Noise = Annotated[float, typer.Option(min=0, max=1, help="As a share of the peak.")]


def calibrate(
    scans: ScanFile,
    setup: SetupFile,
    known: Annotated[Path, typer.Option(help="A table with the columns lens and w040.")],
    out: Annotated[Path, typer.Option(help="The calibrated set-up file to write.")],
    z_step_um: ZStep = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit the diameter and the pinhole to scans of lenses of known aberration."""
    from lenswright import confocal
    from lenswright.files import write_file

    refuse_outputs(out, overwrite=overwrite)
    start, standards = confocal.Setup.load(setup), confocal.read_standards(known)
    result = confocal.calibrate(confocal.read_scans(scans, z_step_um), start, standards)
    fitted, worst = result.setup, max(result.residuals, key=result.residuals.__getitem__)
    write_file(out, fitted.as_toml(), overwrite=overwrite)
    typer.echo(
        f"diameter_um = {fitted.diameter_um:.3f} ±{1.96 * fitted.diameter_sigma_um:.3f} (95%)\n"
        f"pinhole_airy_radii = {fitted.pinhole_airy_radii:.4f} "
        f"±{1.96 * fitted.pinhole_sigma_airy_radii:.4f} (95%)\n"
        f"The largest residual is {result.residuals[worst]:.2%} of the peak, on {worst}.\n"
        f"Wrote {out}"
    )


def plan(
    setup: SetupFile,
    z_step_um: Step = None,
    samples: Samples = 99,
    noise: Noise = 0.001,
    as_json: AsJson = False,
) -> None:
    """Give the precision in waves that a set-up and a scan can reach."""
    from lenswright import confocal

    bench = confocal.Setup.load(setup)
    z_um = confocal.scan_positions(bench, z_step_um, samples)
    precisions = confocal.plan(bench, z_um, noise)
    if as_json:
        typer.echo("\n".join(json.dumps(asdict(precision)) for precision in precisions))
        return
    typer.echo(
        f"Fresnel number {bench.fresnel_number:.3g}; the peak is about {bench.depth_um:.3g} µm "
        f"wide, so keep steps under {bench.depth_um / 2:.3g} µm.\n"
        f"{samples} samples, {z_um[1] - z_um[0]:.3g} µm apart, with noise of {100 * noise:g}% of "
        "the peak. All in waves:\n\n"
        "        Least standard deviation   Simulated   Bias if, unnoticed,\n"
        " w040   round lens   astigmatic    RMS error   diameter +1%   pinhole +0.1   Flags"
    )
    for one in precisions:
        flags = ", ".join(f"{name} {share:.0%}" for name, share in one.flags.items())
        line = (
            f"{one.w040:+.2f}{one.bound:13.4f}{one.bound_with_astigmatism:13.4f}"
            f"{one.simulated_rms:13.4f}{one.bias_per_diameter_percent:+15.4f}"
            f"{one.bias_per_pinhole_tenth:+15.4f}   {flags}"
        )
        typer.echo(line.rstrip())


def simulate(
    out: Annotated[Path, typer.Argument(help="The folder to fill.")],
    setup: Annotated[Path | None, typer.Option(help="A set-up other than the default.")] = None,
    w040: Annotated[
        list[float] | None, typer.Option(help="A lens of the table. By default, −0.7 to 0.7.")
    ] = None,
    astigmatism: Annotated[float, typer.Option(help="Of the table's lenses, in waves.")] = 0.0,
    noise: Noise = 0.001,
    array: Annotated[
        int, typer.Option(min=0, max=1000, help="Lenses along the stack's side; 0 for no stack.")
    ] = 24,
    pitch_px: Annotated[int, typer.Option(min=5, max=64, help="Pixels to a lens.")] = 10,
    z_step_um: Step = None,
    samples: Samples = 99,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a table of scans, an array's image stack and their true values, and measure them."""
    import numpy as np

    from lenswright import confocal
    from lenswright.confocal.simulator import DEFAULT_SETUP
    from lenswright.errors import InputError
    from lenswright.files import write_file
    from lenswright.formats.images import check_size
    from lenswright.formats.stacks import write_stack
    from lenswright.formats.tables import csv_text

    names = [
        "setup.toml",
        "scans.csv",
        "truth.csv",
        *["stack.tif", "stack-truth.csv"] * bool(array),
    ]
    refuse_outputs(*(out / name for name in names), overwrite=overwrite)
    if 0 < array < 3:
        raise InputError("An array needs at least 3 lenses along its side.")
    check_size(((array + 2) * pitch_px) ** 2, "The stack's frame")
    bench = confocal.Setup.load(setup) if setup else DEFAULT_SETUP
    z_um = confocal.scan_positions(bench, z_step_um, samples)
    true = np.array(w040 or np.arange(-7, 8) / 10)
    focus = (bench.depth_um * np.random.default_rng(seed).uniform(-0.25, 0.25, len(true))).round(3)
    scans = confocal.simulate_scans(bench, z_um, true, focus, astigmatism, noise=noise, seed=seed)
    table = np.column_stack([z_um, scans.curves(0, len(true)).T]).round(6).tolist()
    titles = ["lens", "w040", "focus_um"]
    texts = {
        "setup.toml": bench.as_toml(),
        "scans.csv": csv_text([["z_um", *scans.names], *table]),
        "truth.csv": csv_text([titles, *zip(scans.names, true, focus, strict=True)]),
    }
    if array:
        lenses = confocal.LensArray.moulded(bench, array, seed)
        write_stack(
            out / "stack.tif", lenses.frames(bench, z_um, pitch_px, seed), overwrite=overwrite
        )
        lit, digits = np.nonzero(lenses.throughput), len(str(array))
        cells = (f"r{r + 1:0{digits}}c{c + 1:0{digits}}" for r, c in zip(*lit, strict=True))
        rows = zip(cells, lenses.w040[lit].round(5), lenses.focus_um[lit].round(3), strict=True)
        texts["stack-truth.csv"] = csv_text([titles, *rows])
    for name, text in texts.items():
        write_file(out / name, text, overwrite=overwrite)

    results = confocal.measure(scans, bench)
    typer.echo("True w040   Measured (95%)")
    for k, known in enumerate(true[:30]):
        measured = f"{results.w040[k]:+z.4f} ±{1.96 * results.w040_sigma[k]:.4f}"
        typer.echo(f"{known:+9.4f}   {measured}  {' '.join(results.flags(k))}".rstrip())
    stack = f"stack.tif --z-step-um {z_um[1] - z_um[0]:g} --z-start-um {z_um[0]:g}"
    commands = [
        "measure scans.csv --method network",
        *[f"measure {stack} --report array.html"] * bool(array),
        "calibrate scans.csv --known truth.csv --out calibrated.toml",
        "plan",
    ]
    typer.echo(f"\nNext, after `cd {shlex.quote(str(out))}`:")
    for command in commands:
        typer.echo(f"  lenswright confocal {command} --setup setup.toml")
