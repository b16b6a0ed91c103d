"""Work done at the start, so that the first click is as quick as any other."""

from lenswright.analysis.summary import analyze
from lenswright.designer import job
from lenswright.glass.glass import model_glass
from lenswright.lens.prescription import Aperture, Lens, Surface
from lenswright.report.lens_section import lens_section


def warm_up() -> None:
    """Load or compile the kernels of the search, the analyses and the tolerances."""
    job.warm_up()  # a design is toleranced too
    surfaces = (Surface(0.02, 4.0, model_glass(1.5, 60.0)), Surface(thickness=97.0))
    singlet = Lens(surfaces, Aperture("f_number", 10.0)).with_fields([0.0, 1.0])
    lens_section(analyze(singlet), detailed=False)
