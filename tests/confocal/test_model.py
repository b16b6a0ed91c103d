import numpy as np
import pytest
from scipy import fft

from lenswright.confocal import axial_response
from lenswright.confocal.library import Library


def brute_force(setup, z_um, w040, astigmatism, size=768):
    """Propagate the sampled 2-D pupil by FFT, and sum the light over points of the pinhole."""
    a, f, wavelength = setup.diameter_um / 2, setup.focal_length_um, setup.wavelength_um
    step = 7.5 * a / size
    x = (np.arange(size) - size // 2) * step
    r = np.hypot(x, x[:, None])
    waves = w040 * (r / a) ** 4 + astigmatism * (x**2 - x[:, None] ** 2) / a**2
    waves += (np.hypot(f, r) - f) / wavelength
    pupil = np.exp(-setup.apodisation * (r / a) ** 2 - 2j * np.pi * waves)
    pupil *= np.clip((a - r) / step + 0.5, 0, 1)
    sine = wavelength * np.hypot(*np.meshgrid(*[fft.fftfreq(size, step)] * 2))
    cosine, spectrum = np.sqrt(np.maximum(1 - sine**2, 0)), fft.fft2(pupil)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    radii = 0.61 * setup.pinhole_airy_radii / a * np.sqrt((nodes + 1) / 2)
    points = np.outer(radii, np.exp(1j * np.pi * (np.arange(8) + 0.5) / 16)).ravel()
    across, down = (np.exp(-2j * np.pi * np.outer(q, x)) for q in (points.real, points.imag))
    for trip in 2 * (f + z_um):
        stays_on_grid = trip * sine < 5 * a * cosine
        mirror = stays_on_grid * np.exp(2j * np.pi * trip * cosine / wavelength)
        back = pupil * fft.ifft2(spectrum * mirror)
        fields = ((down @ back) * across).sum(axis=1) * step**2 / (np.pi * a**2)
        yield (np.abs(fields.reshape(6, 8)) ** 2).mean(axis=1) @ weights / 2


@pytest.mark.parametrize(
    ("changes", "w040", "astigmatism"),
    [
        ({"pinhole_airy_radii": 0}, -0.5, 0),
        ({"pinhole_airy_radii": 1.5, "apodisation": 0.5}, 0.4, 0.3),
        ({"diameter_um": 45}, 0.2, 0.1),
    ],
)
def test_against_brute_force_propagation(setup, changes, w040, astigmatism):
    setup, z_um = setup.changed(**changes), np.array([-190.0, -60, -20, 0, 25, 70, 190])
    expected = np.array(list(brute_force(setup, z_um, w040, astigmatism)))
    computed = axial_response(setup, z_um, w040, astigmatism)
    np.testing.assert_allclose(computed, expected, atol=1e-3 * expected.max())


def test_a_large_fresnel_number_gives_the_textbook_sinc_squared(setup):
    large = setup.changed(diameter_um=20_000, focal_length_um=200_000, pinhole_airy_radii=0)
    u = np.linspace(-2, 2, 17)
    response = axial_response(large, u * large.depth_um, 0)
    # The difference falls as the root of the Fresnel number, here 790.
    np.testing.assert_allclose(response / response.max(), np.sinc(u) ** 2, atol=0.04)


def test_the_table_and_its_derivatives_follow_the_integral(setup, z):
    def exact(focus=2.0, w040=0.33, squared=0.05, diameter=0.0, opening=1.0):
        other = setup.changed(diameter_um=100 * np.exp(diameter), pinhole_airy_radii=opening**0.5)
        return axial_response(other, z - focus, w040, squared**0.5)

    library = Library(setup)
    rows = library.derivatives(z, 0.33, 2.0, 0.05**0.5)[0]
    scale = exact().max() / rows[0].max()
    np.testing.assert_allclose(scale * rows[0], exact(), atol=1e-4 * exact().max())
    rows[4:] = library.derivatives(z, 0.33, 2.0)[0, 4:]  # tabulated for a round lens
    for row, (name, value, step, round_lens) in enumerate(
        [
            ("focus", 2.0, 0.1, {}),
            ("w040", 0.33, 0.002, {}),
            ("squared", 0.05, 0.001, {}),
            ("diameter", 0.0, 0.001, {"squared": 0}),
            ("opening", 1.0, 0.01, {"squared": 0}),
        ],
        1,
    ):
        above, below = (exact(**{name: value + h}, **round_lens) for h in (step, -step))
        slope = (above - below) / (2 * step)
        np.testing.assert_allclose(scale * rows[row], slope, atol=0.02 * np.abs(slope).max())
