"""Simulated frames and scans, stored as if the user had dropped them."""

import numpy as np

from lenswright import confocal, hartmann
from lenswright.confocal.simulator import DEFAULT_SETUP
from lenswright.formats.images import write_png
from lenswright.formats.stacks import write_stack
from lenswright.hartmann.simulator import random_lens
from lenswright.web.context import Context
from lenswright.web.jobs import Job
from lenswright.web.models import ConfocalRequest, HartmannRequest

# A name, a prescription, and a progressive's addition in dioptres.
_SPECTACLES = (
    ("myopic.png", "-2.25 -0.50 x 90", 0.0),
    ("hyperopic.png", "+4.00 -1.25 x 30", 0.0),
    ("progressive.png", "+1.00 -0.75 x 160", 2.0),
)
_DUST, _ARRAY_SIDE = 10, 24


def hartmann_example(context: Context, job: Job) -> HartmannRequest:
    simulator, random = hartmann.Simulator(), np.random.default_rng(0)
    lenses: dict[str, hartmann.SpectacleLens | None] = {"reference.png": None}
    truths = []
    for name, order, addition in _SPECTACLES:
        lenses[name] = random_lens(random, hartmann.Prescription.parse(order), addition)[1]
        truths.append(f"{name} {order}" + (f", with {addition:g} D added" if addition else ""))
    for number, (name, lens) in enumerate(lenses.items()):
        job.advance("simulating", number / len(lenses))
        with context.store.adding(name) as file:
            write_png(file.path, simulator.frame(lens, dust=_DUST if lens else 0, seed=number))
        job.files = job.files | {file.id: file.path}
    reference, *frames = job.files
    body = HartmannRequest(bench=simulator.bench, reference=reference, frames=frames)
    job.request = body.model_dump(exclude_defaults=True)
    job.notes = (f"Simulated, with dust. The lenses were made to: {'; '.join(truths)}.",)
    return body


def confocal_example(context: Context, job: Job) -> ConfocalRequest:
    job.advance("simulating", 0.0)
    z_um = confocal.scan_positions(DEFAULT_SETUP)
    array = confocal.LensArray.moulded(DEFAULT_SETUP, _ARRAY_SIDE, seed=0)
    with context.store.adding("stack.tif") as file:
        write_stack(file.path, array.frames(DEFAULT_SETUP, z_um, seed=0))
    job.files = {file.id: file.path}
    body = ConfocalRequest(
        setup=DEFAULT_SETUP,
        scans=[file.id],
        z_step_um=round(z_um[1] - z_um[0], 9),
        z_start_um=round(z_um[0], 9),
        nominal=-0.2,
        tolerance=0.1,
    )
    job.request = body.model_dump(exclude_defaults=True)
    lit = array.w040[array.throughput > 0]
    job.notes = (
        f"Simulated: a moulded array of {_ARRAY_SIDE} × {_ARRAY_SIDE} lenses, {lit.size} of them "
        f"alive. Their true w040 has a mean of {lit.mean():+.4f} waves, and a standard deviation "
        f"of {lit.std():.4f}.",
    )
    return body
