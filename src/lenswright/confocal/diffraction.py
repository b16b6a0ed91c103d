"""The confocal axial response by scalar diffraction, at any Fresnel number.

The pupil P sends its angular spectrum to the mirror and back, which multiplies it by H. The pinhole
then passes a few modes φ of the returning pupil field, and the signal is the sum over them of

    |∫ FT[P](q) · FT[Pφ](q) · H(q) d²q|².

Spherical aberration and astigmatism leave only the harmonics cos 2mθ, so each FT is a few Hankel
transforms, and all mirror positions take one matrix product. Lengths here are in lens radii.
"""

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import ArrayLike, NDArray

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.errors import InputError

# The mirror is never taken nearer to the lens than this share of the focal length.
NEAREST = 0.2
MAX_W040, MAX_ASTIGMATISM = 4.0, 1.0
_AIRY_RADIUS = 0.61
_ANGLES = 24


def axial_response(
    setup: Setup, z_um: ArrayLike, w040: ArrayLike, astigmatism: float = 0.0
) -> Floats:
    """The signal at each mirror position, measured from the paraxial focus, for each `w040`.

    It is shaped (w040, z). Without aberration or apodisation, a point detector reads about 1.
    """
    aberrations = np.atleast_1d(np.asarray(w040, float))
    if not (np.abs(aberrations).max() <= MAX_W040 and abs(astigmatism) <= MAX_ASTIGMATISM):
        raise InputError(
            f"The model takes w040 within ±{MAX_W040:g} waves, and astigmatism up to "
            f"{MAX_ASTIGMATISM:g}."
        )
    path = DoublePass(setup, np.asarray(z_um, float), np.abs(aberrations).max(), abs(astigmatism))
    signal = (np.abs(path.amplitudes(aberrations, astigmatism)) ** 2).sum(axis=1, dtype=float)
    return np.asarray(signal if np.ndim(w040) else signal[0])


class DoublePass:
    """The transforms for one set-up and one set of mirror positions."""

    def __init__(self, setup: Setup, z_um: Floats, max_w040: float, max_astigmatism: float) -> None:
        radius = setup.diameter_um / 2
        wavelength, focal = setup.wavelength_um / radius, setup.focal_length_um / radius
        trips = 2 * np.maximum(focal + z_um / radius, NEAREST * focal)
        q, weights, taper = _frequencies(wavelength, trips)
        cosine = np.sqrt(1 - (wavelength * q) ** 2)
        lag = np.outer((cosine - 1) / wavelength, trips)
        self._mirror = (_turn(lag) * (taper * (2 * q * weights)[:, None])).astype(np.complex64)

        # But for its focusing phase the pupil is smooth in ρ², so a few rings carry it.
        pinhole = _AIRY_RADIUS * setup.pinhole_airy_radii
        rings = int(14 + 7 * max_w040 + 5 * max_astigmatism + 3 * pinhole)
        nodes = chebyshev.chebpts1(rings)
        self._rho2 = (nodes + 1) / 2
        rho, rho_weights = _panels(
            np.linspace(0, 1, int((q.max() + 1 / wavelength / focal) / 14) + 3)
        )
        focusing = _turn(-(np.hypot(focal, rho) - focal) / wavelength)
        lens = 2 * np.pi * rho * rho_weights * focusing * np.exp(-setup.apodisation * rho**2)
        from_rings = lens * interpolation(nodes, 2 * rho**2 - 1).T
        harmonics = int(4 + 7 * max_astigmatism) if max_astigmatism else 1
        self._hankel = np.concatenate(
            [
                from_rings.real @ bessel + 1j * (from_rings.imag @ bessel)
                for part in np.array_split(q, len(q) * len(rho) // 500_000 + 1)
                for bessel in [_even_bessels(harmonics, 2 * np.pi * np.outer(rho, part))]
            ],
            axis=2,
        ).astype(np.complex64)

        self._angles = (np.arange(_ANGLES) + 0.5) * np.pi / _ANGLES  # of 2θ
        self._cosines = np.cos(np.outer(np.arange(harmonics), self._angles))
        self._cosines[1:] *= np.sqrt(2)
        self._modes = _pinhole_modes(pinhole, self._rho2, self._cosines)

    def amplitudes(self, w040: Floats, astigmatism: float) -> NDArray[np.complex64]:
        """The field in each of the pinhole's modes, shaped (w040, mode, z)."""
        toric = _turn(-astigmatism * np.outer(self._rho2, np.cos(self._angles)))
        fields = np.concatenate([toric[None], toric * self._modes])
        harmonics = np.moveaxis(fields @ self._cosines.T / _ANGLES, 2, 0).astype(np.complex64)
        spherical = _turn(-np.outer(w040, self._rho2**2)).astype(np.complex64)
        overlap = np.zeros((len(w040), len(self._modes), len(self._mirror)), np.complex64)
        for harmonic, hankel in zip(harmonics, self._hankel, strict=True):
            rings = (spherical[:, None] * harmonic).reshape(-1, len(self._rho2))
            spectra = (rings @ hankel).reshape(len(w040), len(fields), -1)
            overlap += spectra[:, :1] * spectra[:, 1:]
        signal = overlap.reshape(-1, len(self._mirror)) @ self._mirror
        return np.asarray(signal.reshape(len(w040), len(self._modes), -1))


def interpolation(nodes: Floats, points: Floats) -> Floats:
    """The matrix that takes values at Chebyshev nodes to values at other points in [−1, 1]."""
    degree = len(nodes) - 1
    inverse = np.linalg.inv(chebyshev.chebvander(nodes, degree))
    return np.asarray(chebyshev.chebvander(points, degree) @ inverse)


def _turn(waves: Floats) -> NDArray[np.complex128]:
    return np.asarray(np.exp(2j * np.pi * waves))


def _panels(edges: Floats) -> tuple[Floats, Floats]:
    """Gauss's nodes and weights, enough for 16 cycles between two edges."""
    nodes, weights = legendre.leggauss(34)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def _frequencies(wavelength: float, trips: Floats) -> tuple[Floats, Floats, Floats]:
    """Nodes and weights in q, and for each round trip a window on them, shaped (q, trip).

    A plane wave that comes back more than a diameter aside misses the lens. Fading such waves
    out changes nothing, and spares sampling their fast phase.
    """
    from scipy.special import erfc

    zone = 1 / np.sqrt(wavelength * trips)
    fade = 2 / np.hypot(2, trips) / wavelength + 3.5 * zone
    last = np.minimum(fade + 2.5 * zone, 0.98 / wavelength)
    fine = np.linspace(0, last.max(), 2000)
    tangent = wavelength * fine / np.sqrt(1 - (wavelength * fine) ** 2)
    aside = tangent * np.where(fine[:, None] <= last, trips, 0).max(axis=1)
    cycles = np.cumsum(2 + aside) * fine[1]
    levels = np.linspace(cycles[0], cycles[-1], int(cycles[-1] / 16) + 2)
    q, weights = _panels(np.interp(levels, cycles, fine))
    return q, weights, erfc((q[:, None] - fade) / (0.9 * zone)) / 2


def _even_bessels(count: int, x: Floats) -> Floats:
    """J₀, J₂, J₄ and so on. Recurrence is far faster than `jv`, but is stable only for large x."""
    from scipy.special import j0, j1, jv

    result = np.empty((count, *x.shape))
    even, odd = j0(x), j1(x) if count > 1 else x
    result[0] = even
    for m in range(1, count):
        even = (4 * m - 2) / x * odd - even
        odd = 4 * m / x * even - odd
        result[m] = even
        small = x < 1.2 * m
        result[m, small] = jv(2 * m, x[small])
    return result


def _pinhole_modes(radius: float, rho2: Floats, cosines: Floats) -> Floats:
    """Pupil fields, shaped (mode, ring, angle), whose squares sum to the mean over the pinhole."""
    nodes, weights = legendre.leggauss(int(6 + 6 * radius))
    q = radius * np.sqrt((nodes + 1) / 2) + 1e-9
    bessels = _even_bessels(len(cosines), 2 * np.pi * np.outer(q, np.sqrt(rho2)))
    _, strengths, shapes = np.linalg.svd(np.sqrt(weights / 2)[:, None] * bessels, False)
    kept = zip(*np.nonzero(strengths > 2e-3 * strengths.max()), strict=True)
    return np.array([np.outer(strengths[m, k] * shapes[m, k], cosines[m]) for m, k in kept])
