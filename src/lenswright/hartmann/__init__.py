"""The Hartmann focimeter: sphere, cylinder, axis and prism from a camera frame."""

from lenswright.hartmann.bench import Bench, LensForm
from lenswright.hartmann.calibration import Calibration, calibrate
from lenswright.hartmann.focimeter import Focimeter
from lenswright.hartmann.listing import KnownLens, read_lens_list
from lenswright.hartmann.measurement import FLAGS, Measurement
from lenswright.hartmann.prescription import Prescription
from lenswright.hartmann.simulator import Rig, Simulator
from lenswright.hartmann.spectacle import SpectacleLens
from lenswright.hartmann.stock import StockClassifier
from lenswright.hartmann.verdicts import Judgement, Tolerances, judge

__all__ = [
    "FLAGS",
    "Bench",
    "Calibration",
    "Focimeter",
    "Judgement",
    "KnownLens",
    "LensForm",
    "Measurement",
    "Prescription",
    "Rig",
    "Simulator",
    "SpectacleLens",
    "StockClassifier",
    "Tolerances",
    "calibrate",
    "judge",
    "read_lens_list",
]
