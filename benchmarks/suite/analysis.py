"""The tracer and each analysis."""

from functools import partial

import numpy as np

import lenswright as lw
from suite import Command, Function, Peer, Section
from suite.lenses import NOTE, afresh, copies, lens, optiland, write_lenses

_FULL_FIELD = {"field": (0, 1), "wavelength": "primary"}
_ANALYZE = """
from optiland import analysis, fileio, mtf, wavefront
optic = fileio.load_zemax_file("lens-1.zmx")
optic.ray_tracer.set_aiming("paraxial")
analysis.SpotDiagram(optic).rms_spot_radius(), wavefront.Wavefront(optic), mtf.FFTMTF(optic)
"""


def pupil(scale):
    side = np.linspace(-0.7, 0.7, 200)
    return np.tile(side, 150 * scale), np.repeat(side, 150 * scale)


def one_colour(scale=1):
    return lens(scale, aimed=False).with_wavelengths([587.5618])


def tracing(scale):

    return afresh(lw.trace_rays, one_colour(), *pupil(scale), fields=[15], threads=1)


def optiland_trace(optic, _):
    x, y = pupil(1)
    return optic.trace_generic(0 * x, 0 * x + 1, x, y, 0.5875618)


def torch_tracer():
    """The same rays through the same spheres, as differentiable tracers write it."""
    import torch

    torch.set_num_threads(1)
    given, angle = one_colour(), np.radians(15)
    paraxial, indices = lw.first_order(given), given.indices()
    radius, start = paraxial.entrance_pupil_diameter / 2, paraxial.entrance_pupil_position
    pupil_x, pupil_y = (torch.tensor(radius * one) for one in pupil(1))

    def trace():
        x, y, z, a, b, c = pupil_x, pupil_y, start, 0.0, np.sin(angle), np.cos(angle)
        for surface, before, after in zip(given.surfaces, indices, indices[1:], strict=False):
            k, mu = surface.curvature, before / after
            f, g = k * (x * x + y * y + z * z) - 2 * z, c - k * (x * a + y * b + z * c)
            cos_in = (g * g - k * f).sqrt()
            step = f / (g + cos_in)
            x, y, z = x + step * a, y + step * b, z + step * c
            bend = (1 - mu * mu + mu * mu * cos_in * cos_in).sqrt() - mu * cos_in
            power = k * bend
            a, b, c = mu * a - power * x, mu * b - power * y, mu * c + bend - power * z
            z = z - surface.thickness
        return x - z * a / c, y - z * b / c

    np.testing.assert_allclose(trace()[1], tracing(1)().y.ravel(), atol=1e-9)
    return trace


def by_fields(name, peer=None, detail="", *, given=None, **options):
    def make(scale):
        made = given(scale) if given else lens(scale, aimed=False)
        return afresh(getattr(lw, name), made, **options)

    return Function(f"`{name}`{detail}", "3 fields", make, optiland(peer) if peer else {})


def by_sweep(name, peer=None):
    def make(scale):
        return afresh(getattr(lw, name), lens(aimed=False), np.linspace(0, 15, 128 * scale))

    return Function(f"`{name}`", "128 fields", make, optiland(peer) if peer else {})


def by_surfaces(name, peer=None):
    def make(scale):
        return afresh(getattr(lw, name), lens(surfaces=scale, aimed=False))

    return Function(f"`{name}`", "10 surfaces", make, optiland(peer) if peer else {})


def optiland_first_order(optic, _):
    names = ("f2", "F2", "EPL", "EPD", "XPL", "XPD", "FNO", "marginal_ray", "chief_ray")
    return [getattr(optic.paraxial, name)() for name in names]


def cut_beams(scale):
    """With semi-diameters that only the axial beam clears."""
    return lw.with_clear_semi_diameters(lens(scale), [0, 10])


SECTION = Section(
    "Analysis",
    f"{NOTE} Both programs aim paraxially in the lines with a peer, and trace the same number of "
    "rays. The Strehl ratio, PSF and MTF differ in method, so there each has its default sampling. "
    "Our times include preparing the lens. The command's peer gives only spots, wavefront and MTF.",
    prepare=write_lenses,
    commands=[
        Command(
            "`lenswright analyze`",
            "1 file",
            lambda scale: ["analyze", *copies(scale)],
            compiles=True,
            peer=("Optiland", _ANALYZE),
        ),
        Command(
            "`lenswright analyze --json`",
            "100 files",
            lambda scale: ["analyze", "--json", *copies(100 * scale)],
        ),
    ],
    functions=[
        Function(
            "`trace_rays`, one thread",
            "30,000 rays",
            tracing,
            optiland(optiland_trace) | {"PyTorch": Peer(torch_tracer)},
        ),
        Function(
            "`analyze` and `figures`, aimed",
            "3 fields",
            lambda scale: afresh(lambda one: lw.figures(lw.analyze(one)), lens(scale)),
        ),
        by_surfaces("first_order", optiland_first_order),
        by_surfaces("seidel", lambda optic, _: optic.aberrations.seidels()),
        by_surfaces("axial_color"),
        by_fields("layout"),
        by_fields("spot"),
        by_fields("spot_diagram", lambda optic, o: o.SpotDiagram(optic), ", 6 rings"),
        by_fields("ray_fans", lambda optic, o: o.RayFan(optic), ", 257 points", points=257),
        by_fields("wavefront"),
        by_fields("wavefront_fans", lambda optic, o: o.OPDFan(optic), ", 100 points", points=100),
        by_fields(
            "wavefront_map",
            lambda optic, o: o.Wavefront(optic, num_rays=64, distribution="uniform"),
            ", 64²",
            points=64,
        ),
        by_fields(
            "zernike",
            lambda optic, o: [
                o.ZernikeOPD(optic, (0, h), "primary", num_rings=9) for h in (0, 0.707, 1)
            ],
            ", one wavelength",
            given=one_colour,
        ),
        by_fields(
            "strehl",
            lambda optic, o: [
                o.FFTPSF(optic, (0, h), "primary").strehl_ratio() for h in (0, 0.707, 1)
            ],
            ", one wavelength",
            given=one_colour,
        ),
        Function(
            "`psf`, one wavelength",
            "257² points",
            lambda scale: afresh(lw.psf, one_colour(), 15, points=round(257 * scale**0.5)),
            optiland(lambda optic, o: o.FFTPSF(optic, **_FULL_FIELD)),
        ),
        by_fields(
            "mtf",
            lambda optic, o: o.FFTMTF(optic),
            ", one wavelength, 64 frequencies",
            given=one_colour,
            cycles_per_mm=np.linspace(0, 600, 64),
        ),
        Function(
            "`mtf_by_field`",
            "11 fields",
            lambda scale: afresh(partial(lw.mtf_by_field, count=11 * scale), lens()),
        ),
        by_sweep("field_curves", lambda optic, o: o.FieldCurvature(optic)),
        by_sweep("distortion", lambda optic, o: o.Distortion(optic, wavelengths="primary")),
        by_sweep("lateral_color"),
        by_sweep("illumination"),
        by_fields("with_clear_semi_diameters", detail=", by `clear_semi_diameters`"),
        by_fields("vignetted", given=cut_beams),
    ],
)
