import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from lenswright import confocal
from lenswright.cli import main
from lenswright.confocal.simulator import DEFAULT_SETUP


@pytest.mark.parametrize(
    "allocate",
    [lambda: np.empty(2**60, np.uint8), lambda: cv2.resize(np.zeros((2, 2)), (2**28, 2**28))],
)
def test_running_out_of_memory_ends_in_a_message(allocate, monkeypatch):
    monkeypatch.setattr(main, "app", allocate)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    with pytest.raises(SystemExit, match="Out of memory"):
        main.main()


def test_simulated_scans_take_little_more_room_than_their_result():
    z_um = confocal.scan_positions(DEFAULT_SETUP)
    confocal.simulate_scans(DEFAULT_SETUP, z_um, 0)
    tracemalloc.start()
    scans = confocal.simulate_scans(DEFAULT_SETUP, z_um, np.zeros(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * scans.values.nbytes


def test_printing_the_tolerances_loads_no_compiler():
    program = "from lenswright.cli import hartmann; import sys; hartmann.tolerances()"
    check = "; assert 'numba' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program + check], capture_output=True, text=True)
    assert done.returncode == 0 and "limit" in done.stdout
