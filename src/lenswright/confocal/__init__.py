"""Confocal metrology: the aberration of every lens in a microlens array, from one axial scan."""

from lenswright.confocal.bench import Setup
from lenswright.confocal.calibration import Calibration, calibrate, read_standards
from lenswright.confocal.diffraction import axial_response
from lenswright.confocal.measuring import measure, measure_blocks
from lenswright.confocal.planning import Precision, plan
from lenswright.confocal.results import FLAGS, Limits, Results
from lenswright.confocal.scans import Scans, read_scans
from lenswright.confocal.simulator import LensArray, scan_positions, simulate_scans

__all__ = [
    "FLAGS",
    "Calibration",
    "LensArray",
    "Limits",
    "Precision",
    "Results",
    "Scans",
    "Setup",
    "axial_response",
    "calibrate",
    "measure",
    "measure_blocks",
    "plan",
    "read_scans",
    "read_standards",
    "scan_positions",
    "simulate_scans",
]
