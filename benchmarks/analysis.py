"""The analyses against Optiland, for agreement and speed, and the command's own speed.

python benchmarks/analysis.py FOLDER [agreement] [speed] [command]

FOLDER holds lens files, at any depth. Without a part's name, all three run.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lenswright.analysis.diffraction import mtf, psf, strehl
from lenswright.analysis.field import distortion, field_curves
from lenswright.analysis.sampling import gauss_pupil, hexapolar
from lenswright.analysis.seidel import seidel
from lenswright.analysis.spot import ray_fans, spot, spot_diagram
from lenswright.analysis.wavefront import wavefront, wavefront_fans, wavefront_map, zernike
from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens, write_lens
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_lenses import in_optiland, triplet

LENSES = 24
GRID = 128  # Optiland's rays across the pupil, for its MTF


def lens_files(folder):
    return sorted(p for p in Path(folder).rglob("*") if p.suffix.lower() in (".zmx", ".seq"))


def comparable(path):
    """The lens at the axis and 0.7 of its field, or None if Optiland's grid cannot resolve it."""
    try:
        lens = read_lens(path)
        angle = abs(distortion(lens).field_angle_deg[-1])
        if lens.object_distance < np.inf or not 1 < angle < 45:
            return None
        lens = lens.with_aperture("entrance_pupil", first_order(lens).entrance_pupil_diameter)
        lens = replace(lens.with_fields([0, 0.7 * angle], "angle"), ray_aiming=False)
        waves = wavefront_map(lens, points=GRID).waves[:, 0]
        steps = [np.nanmax(abs(np.diff(waves, axis=axis))) for axis in (1, 2)]
        return lens if np.isfinite(spot(lens).rms_um).all() and max(steps) < 0.25 else None
    except LenswrightError:
        return None


def differences(lens):
    """In spot (%), RMS wavefront (%) and MTF, for each field. The last two are monochromatic."""
    from optiland.distribution import create_distribution
    from optiland.mtf import FFTMTF
    from optiland.wavefront import Wavefront

    nodes = create_distribution("uniform")
    x, y, area = gauss_pupil(16, half=False)
    nodes.x, nodes.y = x, y
    optic, mono = in_optiland(lens), lens.with_wavelengths([lens.wavelengths[0].nm])
    weights = np.outer([one.weight for one in lens.wavelengths], area)
    theirs = FFTMTF(optic, num_rays=GRID, grid_size=2 * GRID)
    maps = Wavefront(optic, wavelengths="primary", distribution=nodes)
    row = []
    for i, data in enumerate(maps.data.values()):
        rays = [optic.trace_generic(0 * x, 0 * x + i, x, y, w.nm / 1000) for w in lens.wavelengths]
        places = np.array([[one.x, one.y] for one in rays]).swapaxes(0, 1).reshape(2, -1)
        rms_um = 1e3 * np.sqrt(np.cov(places, aweights=weights.ravel(), ddof=0).trace())
        plane = np.column_stack([np.ones_like(data.opd), data.pupil_x, data.pupil_y])
        fit = np.linalg.solve((plane.T * area) @ plane, (plane.T * area) @ data.opd)
        rms = np.sqrt(area @ (data.opd - plane @ fit) ** 2)
        curves = (
            mtf(mono, [mono.fields[i]], cycles_per_mm=theirs.freq_tang[i][::2]).tangential[0],
            mtf(mono, [mono.fields[i]], cycles_per_mm=theirs.freq_sag[i][::2]).sagittal[0],
        )
        row += [
            100 * abs(spot(lens).rms_um[i] / rms_um - 1),
            100 * abs(wavefront(mono).rms_waves[i] / rms - 1),
            abs(np.array(curves) - np.array(theirs.mtf[i])[:, ::2]).max(),
        ]
    return row


def agreement(folder):
    files, rows = lens_files(folder), []
    for i in np.random.default_rng(0).permutation(len(files)):
        if len(rows) < LENSES and (lens := comparable(files[i])):
            row = [np.nan]
            with suppress(ValueError):  # Optiland's way to say that it lost a marginal ray
                row = differences(lens)
            print(f"{files[i].stem[:44]:44}", *(f"{value:8.4f}" for value in row))
            rows += [row] if np.isfinite(row).all() else []
    print("Columns: spot (%), RMS wavefront (%) and MTF, on the axis and then off it.")
    for name, reduce in (("median", np.median), ("largest", np.max)):
        print(f"{name:44}", *(f"{value:8.4f}" for value in reduce(rows, axis=0)))


def best_ms(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1e3 * min(times)


def speed(_folder):
    """CPU time on a triplet with three fields and wavelengths. Our lens is new in every call."""
    from optiland import analysis
    from optiland import wavefront as waves
    from optiland.fileio import load_zemax_file
    from optiland.mtf import FFTMTF
    from optiland.psf import FFTPSF

    lens = replace(triplet(), ray_aiming=False)
    with tempfile.TemporaryDirectory() as folder:
        write_lens(lens, Path(folder, "lens.zmx"))
        optic = load_zemax_file(str(Path(folder, "lens.zmx")))
    optic.ray_tracer.set_aiming("paraxial")  # its default, and its fastest
    mono, sweep = lens.with_wavelengths([587.5618]), np.linspace(0, 20, 128)
    x, y = hexapolar(100)
    full = {"field": (0, 1), "wavelength": "primary"}
    jobs = {
        "30,301 rays": (
            lambda o: o.trace_generic(0 * x, 0 * x + 1, x, y, 0.5875618),
            lambda: trace(replace(mono), x, y, fields=[20], threads=1),
        ),
        "spot diagram": (analysis.SpotDiagram, lambda: spot_diagram(replace(lens))),
        "ray fans": (analysis.RayFan, lambda: ray_fans(replace(lens), points=257)),
        "wavefront fans": (waves.OPDFan, lambda: wavefront_fans(replace(lens), points=100)),
        "wavefront map": (
            lambda o: waves.Wavefront(o, num_rays=64, distribution="uniform"),
            lambda: wavefront_map(replace(lens), points=64),
        ),
        "Zernike terms": (
            lambda o: waves.ZernikeOPD(o, num_rings=9, **full),
            lambda: zernike(replace(mono), [20]),
        ),
        "field curves": (analysis.FieldCurvature, lambda: field_curves(replace(lens), sweep)),
        "distortion": (
            lambda o: analysis.Distortion(o, wavelengths="primary"),
            lambda: distortion(replace(lens), sweep),
        ),
        "Seidel sums": (lambda o: o.aberrations.seidels(), lambda: seidel(replace(lens))),
        "Strehl ratio": (
            lambda o: FFTPSF(o, **full).strehl_ratio(),
            lambda: strehl(replace(mono), [20]),
        ),
        "PSF": (lambda o: FFTPSF(o, **full), lambda: psf(replace(mono), 20, points=257)),
        "MTF": (
            FFTMTF,
            lambda: mtf(replace(mono), cycles_per_mm=np.linspace(0, 340, 64)),
        ),
    }
    print("CPU ms for Optiland, for us, and the ratio")
    for name, (theirs, ours) in jobs.items():
        slow, fast = best_ms(partial(theirs, optic), 3), best_ms(ours, 9)
        print(f"  {name:16}{slow:9.1f}{fast:9.2f}{slow / fast:7.0f}")


def run(*arguments):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    program = Path(sys.executable).with_name("lenswright")
    done = subprocess.run([program, "analyze", *arguments], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert "Traceback" not in done.stderr, done.stderr
    cpu = sum(after[:2]) - sum(before[:2])
    return done.stdout, f"{time.perf_counter() - start:.2f} s, {cpu:.2f} s of CPU"


def command(folder):
    files = lens_files(folder)
    output, took = run("--json", *files)
    lines = [json.loads(line) for line in output.splitlines()]
    read = [line for line in lines if "error" not in line]
    refused = sum("Only rotationally symmetric" in line.get("error", "") for line in lines)
    print(f"{len(files)} files: {took}. {len(read)} analysed, {refused} refused by their kind.")
    for key in ("rms_spot_um", "rms_wavefront_waves", "strehl"):
        whole = sum(all(field[key] is not None for field in line["fields"]) for line in read)
        print(f"  {key} at every field: {whole}")
    typical = sorted(read, key=lambda line: line["surfaces"])[len(read) // 2]
    print(f"One file of {typical['surfaces']} surfaces:", run("--json", typical["file"])[1])
    with tempfile.TemporaryDirectory() as out:
        print("Its report:", run(typical["file"], "--report", Path(out, "report.html"))[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (agreement, speed, command)}
    for name in sys.argv[2:] or parts:
        parts[name](sys.argv[1])
