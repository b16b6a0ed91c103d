"""The analyses on real lens files: against Optiland, against rays stopped one by one, and in bulk.

python benchmarks/analysis.py FOLDER [agreement] [vignetting] [bulk]

FOLDER holds lens files, at any depth. Without a part's name, all three run.
"""

import json
import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from timing import command, lens_files

from lenswright.analysis.apertures import vignetted
from lenswright.analysis.diffraction import mtf
from lenswright.analysis.field import distortion
from lenswright.analysis.sampling import gauss_pupil, spectrum
from lenswright.analysis.spot import spot
from lenswright.analysis.wavefront import wavefront, wavefront_map
from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace_rays

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_lenses import in_optiland

LENSES = 24
GRID = 128  # Optiland's rays across the pupil, for its MTF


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


def stopped_one_by_one(lens, field):
    """The share of the beam that clears every stated semi-diameter, and its RMS spot in µm."""
    x, y = (one.ravel() for one in np.meshgrid((np.arange(32) + 0.5) / 32, np.arange(64) + 0.5))
    x, y = (one[x * x + (y / 32 - 1) ** 2 <= 1] for one in (x, y / 32 - 1))
    rays = trace_rays(lens, x, y, fields=[field], hits=True)
    rims = np.array([one.semi_diameter or np.inf for one in lens.surfaces], float)
    rims[lens.stop - 1] *= np.inf if lens.ray_aiming else 1  # aimed rays define the stop
    heights = np.hypot(rays.hits.x[1:-1, 0], rays.hits.y[1:-1, 0])
    clear = (heights <= rims[:, None, None]).all(axis=0) & rays.passed[0]
    weights = (spectrum(lens)[1][:, None] * clear)[clear]
    x, y = rays.x[0][clear], rays.y[0][clear]
    square = np.average(x * x + (y - np.average(y, weights=weights)) ** 2, weights=weights)
    return clear[0].mean(), 1e3 * np.sqrt(square)


def vignetting(folder):
    rows = []
    for path in lens_files(folder):
        with suppress(LenswrightError, ZeroDivisionError):
            lens = read_lens(path)
            cut = vignetted(lens)
            for before, after, rms in zip(lens.fields, cut.fields, spot(cut).rms_um, strict=True):
                if before != after:
                    areas = [(1 - f.compress_x) * (1 - f.compress_y) for f in (before, after)]
                    ours = areas[1] / areas[0], rms
                    rows.append(100 * abs(np.divide(ours, stopped_one_by_one(lens, before)) - 1))
    print(f"{len(rows)} cut beams: the fitted ellipse's error in %, in area and in RMS spot")
    for share in (50, 90, 99):
        print(f"  {share}% within", *np.nanpercentile(rows, share, axis=0).round(1))


def bulk(folder):
    files = lens_files(folder)
    took = command("analyze", "--json", *files, statuses=(0, 1))
    lines = [json.loads(line) for line in took.output.splitlines()]
    read = [line for line in lines if "error" not in line]
    refused = sum("Only rotationally symmetric" in line.get("error", "") for line in lines)
    print(f"{len(files)} files: {took}. {len(read)} analysed, {refused} refused by their kind.")
    for key in ("rms_spot_um", "rms_wavefront_waves", "strehl"):
        whole = sum(all(field[key] is not None for field in line["fields"]) for line in read)
        print(f"  {key} at every field: {whole}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (agreement, vignetting, bulk)}
    for name in sys.argv[2:] or parts:
        parts[name](sys.argv[1])
