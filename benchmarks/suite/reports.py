"""The pages and plots of a lens."""

import io
from functools import partial

import lenswright as lw
from suite import Command, Function, Section
from suite.lenses import NOTE, copies, lens, optiland, write_lenses
from suite.tolerance import trials


def saved(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=100)


def viewed(view):
    """The peer that draws `view(optic, names)`, with its analysis."""

    def job(optic, names):
        from matplotlib import pyplot

        pyplot.switch_backend("agg")
        saved(view(optic, names)[0])
        pyplot.close("all")

    return optiland(job)


def plot(name, analysis, view=None, size=""):
    def make(scale):
        given = lens(scale, aimed=False)
        return lambda: saved(getattr(lw, name)(getattr(lw, analysis)(given)))

    return Function(f"`{name}`", size, make, viewed(view) if view else {})


def pages(scale):
    analyses = {str(i): lw.analyze(lens()) for i in range(scale)}
    return partial(lw.analysis_report, analyses)


def yield_plot(scale):
    result = trials(scale)
    return lambda: saved(lw.plot_tolerance(result))


_PAGE = ("--report", "page.html", "--overwrite")
SECTION = Section(
    "Reports and plots",
    f"{NOTE} A plot's time includes its analysis, at each program's default sampling, and saving "
    "it as PNG.",
    prepare=write_lenses,
    commands=[
        Command(
            "`lenswright analyze --report`",
            "1 file",
            lambda scale: ["analyze", *copies(scale), *_PAGE],
        ),
        Command(
            "`lenswright tolerance --report`", "", lambda _: ["tolerance", "lens-1.zmx", *_PAGE]
        ),
    ],
    functions=[
        Function("`analysis_report`", "1 lens", pages),
        Function(
            "`tolerance_report`",
            "1,000 trials",
            lambda scale: partial(lw.tolerance_report, trials(scale)),
        ),
        Function("`plot_tolerance`", "1,000 trials", yield_plot),
        plot("plot_layout", "layout", lambda optic, _: optic.draw(), "3 fields"),
        plot("plot_spot_diagram", "spot_diagram", lambda c, o: o.SpotDiagram(c).view(), "3 fields"),
        plot("plot_fans", "ray_fans", lambda optic, o: o.RayFan(optic).view()),
        plot("plot_mtf", "mtf", lambda optic, o: o.FFTMTF(optic).view(), "3 fields"),
        plot("plot_mtf_by_field", "mtf_by_field"),
        plot("plot_psf", "psf", lambda optic, o: o.FFTPSF(optic, (0, 0), "primary").view()),
        plot("plot_wavefront_map", "wavefront_map"),
        plot("plot_zernike", "zernike"),
        plot("plot_seidel", "seidel"),
        plot("plot_field_curves", "field_curves", lambda optic, o: o.FieldCurvature(optic).view()),
        plot("plot_distortion", "distortion", lambda optic, o: o.Distortion(optic).view()),
        plot("plot_axial_color", "axial_color"),
        plot("plot_lateral_color", "lateral_color"),
        plot("plot_illumination", "illumination"),
    ],
)
