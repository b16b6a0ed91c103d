import numpy as np
import pytest

from lenswright.confocal import Setup, axial_response


@pytest.fixture(scope="session")
def setup():
    return Setup(wavelength_nm=632.8, focal_length_um=400, diameter_um=100, pinhole_airy_radii=1)


@pytest.fixture(scope="session")
def z():
    return np.arange(-196.0, 197, 4)


@pytest.fixture(scope="session")
def scan():
    """Curves from the diffraction integral, not from the table that the fit reads."""

    def make(setup, z, w040, focus=3.0, astigmatism=0.0, noise=0.001):
        curves = axial_response(setup, z - focus, np.atleast_1d(w040), astigmatism)
        curves /= curves.max(axis=1, keepdims=True)
        return np.random.default_rng(1).normal(curves + 0.02, noise)

    return make
