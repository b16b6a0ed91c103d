"""Every curve that a set-up can give, as one spline table that is cached on disk."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from lenswright.arrays import Floats
from lenswright.compiled import cache_folder
from lenswright.confocal.bench import Setup
from lenswright.confocal.diffraction import NEAREST, DoublePass, interpolation
from lenswright.confocal.search import peak_centres
from lenswright.confocal.spline import MAX_SQUARED, W_EDGE, W_STEP, Table, curves
from lenswright.errors import FileError
from lenswright.files import write_file

_STEPS_PER_DEPTH, _DEPTHS = 8, 48
_ASTIGMATISM_TERMS, _W040_NODES = 10, 28
_VALUES_AT_ONCE = 20_000
_DIAMETER_STEP, _PINHOLE_STEP, _APODISATION_STEP = 1e-3, 1e-2, 1e-2


class Library:
    """A set-up's curves over w040, astigmatism and mirror position."""

    def __init__(self, setup: Setup, *, astigmatic: bool = True) -> None:
        self.setup = setup
        focal, step = setup.focal_length_um, setup.depth_um / _STEPS_PER_DEPTH
        step = min(step, focal / 60)
        # In t = f z / (f + z), the curve's ripples keep one period on both sides of the focus.
        reach = _DEPTHS * setup.depth_um
        t = np.arange(max(-reach, focal * (1 - 1 / NEAREST)), min(reach, 0.9 * focal), step)
        self._z_um = z = focal * t / (focal - t)
        certain = setup.changed(diameter_sigma_um=0, pinhole_sigma_airy_radii=0, correlation=0)
        self.key = certain.as_toml()
        if astigmatic:
            planes = cached(self.key, lambda: _tabulate(setup, z, _ASTIGMATISM_TERMS))
        else:
            planes = _tabulate(setup, z, 1)
        self.table = Table(planes, float(t[0]), step, focal, setup.depth_um)

    def derivatives(
        self, z_um: Floats, w040: ArrayLike, focus_um: ArrayLike = 0, astigmatism: ArrayLike = 0
    ) -> Floats:
        """Shaped (lens, 7, z): the curve, then its derivatives.

        Those are by focus, w040, astigmatism², log(diameter), pinhole² and apodisation.
        """
        values = np.broadcast_arrays(np.atleast_1d(w040), focus_um, np.square(astigmatism))
        order = np.argsort(z_um)
        result = curves(
            self.table, z_um[order].astype(float), np.column_stack(values).astype(float)
        )
        return result[:, :, np.argsort(order)]

    def curves(
        self, z_um: Floats, w040: ArrayLike, focus_um: ArrayLike = 0, astigmatism: ArrayLike = 0
    ) -> Floats:
        """Shaped (lens, z). A perfect lens's peak is 1."""
        values = np.broadcast_arrays(np.atleast_1d(w040), focus_um, astigmatism)
        result, step = np.empty((len(values[0]), len(z_um))), _VALUES_AT_ONCE // len(z_um) + 1
        for start in range(0, len(result), step):  # the derivatives take seven times the room
            part = slice(start, start + step)
            result[part] = self.derivatives(z_um, *(value[part] for value in values))[:, 0]
        return result

    def peak_offsets(self, w040: Floats, astigmatism: float = 0.0) -> Floats:
        """How far beyond the paraxial focus each curve has its centroid above half maximum."""
        curves = self.curves(self._z_um, w040, 0, astigmatism)
        return peak_centres(self._z_um, curves)


def cached(key: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """An array from the cache folder, or else made and kept there."""
    name = hashlib.sha256(_code_version() + key.encode()).hexdigest()[:24]
    path = cache_folder() / "confocal" / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path))
    array, content = make(), io.BytesIO()
    np.save(content, array)
    with suppress(FileError):  # no folder is writable: make it in every run
        write_file(path, content.getvalue(), overwrite=True)
    return array


@cache
def _code_version() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def _tabulate(setup: Setup, z: Floats, terms: int) -> NDArray[np.float32]:
    """Planes over (w040, t): a series in astigmatism², then three slopes by the set-up."""
    from scipy.ndimage import spline_filter1d

    w040 = np.linspace(-W_EDGE, W_EDGE, round(2 * W_EDGE / W_STEP) + 1)
    # The field, unlike the signal, follows w040 slowly once its mean phase is taken out.
    nodes = chebyshev.chebpts1(_W040_NODES)
    spread = interpolation(nodes, w040 / W_EDGE) * np.exp(2j * np.pi * W_EDGE * nodes)

    def signal(path: DoublePass, astigmatism: float = 0.0) -> Floats:
        fields = path.amplitudes(W_EDGE * nodes, astigmatism)
        fields = np.tensordot(spread.astype(np.complex64), fields, 1)
        return np.asarray((fields.real**2 + fields.imag**2).sum(axis=1, dtype=float))

    def round_lens(**changes: float) -> Floats:
        return signal(DoublePass(setup.model_copy(update=changes), z, W_EDGE, 0))

    plain = round_lens()
    planes = [plain]
    if terms > 1:
        path = DoublePass(setup, z, W_EDGE, MAX_SQUARED**0.5)
        points = chebyshev.chebpts2(terms)
        others = [signal(path, np.sqrt(MAX_SQUARED * (x + 1) / 2)) for x in points[1:]]
        inverse = np.linalg.inv(chebyshev.chebvander(points, terms - 1))
        planes += list(np.tensordot(inverse, np.array([plain, *others]), 1)[1:])
    wider = round_lens(diameter_um=setup.diameter_um * (1 + _DIAMETER_STEP))
    opened = round_lens(pinhole_airy_radii=np.sqrt(setup.pinhole_airy_radii**2 + _PINHOLE_STEP))
    tapered = round_lens(apodisation=setup.apodisation + _APODISATION_STEP)
    planes += [(wider - plain) / _DIAMETER_STEP, (opened - plain) / _PINHOLE_STEP]
    planes.append((tapered - plain) / _APODISATION_STEP)
    table = np.array(planes) / plain[len(w040) // 2].max()
    return np.asarray(spline_filter1d(spline_filter1d(table, axis=1), axis=2), np.float32)
