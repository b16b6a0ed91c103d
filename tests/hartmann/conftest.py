import pytest

from lenswright.hartmann import Bench, Focimeter, Prescription, Rig, Simulator, SpectacleLens


class Station:
    """A simulated bench with a small camera, so that a frame takes little time."""

    def __init__(self, bench=None, **rig):
        usual = {"pitch": 0.57, "plate_to_sensor": 18, "pixel": 0.014, "support_radius": 4}
        self.bench = Bench(**usual | (bench or {}))
        self.simulator = Simulator(self.bench, Rig(**{"frame_px": 850, "exposure": 0.2} | rig))
        self.reference = self.simulator.frame(seed=0)
        self.focimeter = Focimeter(self.bench, self.reference)

    def frame(self, text, prism=(0, 0), dust=0, **lens):
        glass = SpectacleLens.made_to(Prescription.parse(text, *prism), **lens)
        return self.simulator.frame(glass, dust=dust, seed=1)

    def measure(self, *arguments, **options):
        return self.focimeter.measure(self.frame(*arguments, **options))


@pytest.fixture(scope="session")
def make_station():
    return Station


@pytest.fixture(scope="session")
def station():
    return Station()
