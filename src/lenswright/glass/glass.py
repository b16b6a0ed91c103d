"""One optical material: its dispersion, and what its maker says about it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Literal, Self, get_args, overload

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import GlassError
from lenswright.glass.dispersion import FORMULAS, HERZBERGER, LINES_NM, MAX_COEFFICIENTS, TABULATED

Status = Literal[
    "standard",
    "preferred",
    "obsolete",
    "special",  # on inquiry, or made for one use: radiation-resistant glass, wafers, preforms
    "melt",
    "unknown",  # no recent word from a maker
    "model",  # made from nd and Vd, not sold
]

RANGE_MARGIN = 0.15  # how far past its stated range a formula is still used, as a share of the end
ANY_WAVELENGTH_NM = (1.0, 1e7)
_MODEL_RANGE_NM = (365.0, 1700.0)
_INDEX_LIMITS = (0.9, 10.0)


@dataclass(frozen=True)
class Glass:
    """A material whose index follows one of the formulas in `dispersion`."""

    name: str
    maker: str  # in lower case; "" for a model glass or one that a lens file defines
    nd: float
    vd: float  # 0 where there is no dispersion, or the material is opaque at the d line
    formula: int = field(repr=False)
    coefficients: tuple[float, ...] = field(repr=False)
    range_nm: tuple[float, float] = field(default=ANY_WAVELENGTH_NM, repr=False)
    status: Status = "unknown"
    relative_cost: float | None = field(default=None, repr=False)  # the maker's BK7 is 1
    expansion_ppm_per_k: float | None = field(default=None, repr=False)  # from −30 to 70 °C
    density_g_cm3: float | None = field(default=None, repr=False)
    # Pairs of a wavelength in nm, ascending, and the internal transmittance of 10 mm.
    transmittance: tuple[tuple[float, float], ...] = field(default=(), repr=False, hash=False)

    def __post_init__(self) -> None:
        numbers = (self.nd, self.vd, *self.coefficients, *self.range_nm)
        if self.formula not in FORMULAS:
            raise GlassError(f"{self} has the unknown dispersion formula {self.formula}.")
        if self.formula == TABULATED:
            um = self.coefficients[::2]
            ascending = all(a < b for a, b in zip((0, *um), um, strict=False))
            if not (um and ascending and len(self.coefficients) % 2 == 0):
                raise GlassError(f"{self} needs one index at each of some distinct wavelengths.")
        elif not 0 < len(self.coefficients) <= MAX_COEFFICIENTS:
            raise GlassError(f"{self} needs 1 to {MAX_COEFFICIENTS} dispersion coefficients.")
        if not all(map(math.isfinite, numbers)):
            raise GlassError(f"{self} has a dispersion value that is not a finite number.")
        if not 0 < self.range_nm[0] <= self.range_nm[1]:
            raise GlassError(f"{self} has an empty range of wavelengths.")
        if self.status not in get_args(Status):
            raise GlassError(f"{self} has the unknown status '{self.status}'.")

    def __str__(self) -> str:
        return f"{self.name} ({self.maker})" if self.maker else self.name

    @property
    def is_model(self) -> bool:
        return self.status == "model"

    @overload
    def index(self, wavelength_nm: float) -> float: ...

    @overload
    def index(self, wavelength_nm: Floats | list[float] | tuple[float, ...]) -> Floats: ...

    def index(self, wavelength_nm: Any) -> Any:
        """The refractive index relative to air, at the catalog's temperature."""
        if not isinstance(wavelength_nm, int | float):
            nm = np.asarray(wavelength_nm, dtype=np.float64)
            return np.reshape([self.index(one) for one in nm.ravel().tolist()], nm.shape)
        low, high = self.range_nm
        if not low * (1 - RANGE_MARGIN) <= wavelength_nm <= high * (1 + RANGE_MARGIN):
            raise GlassError(
                f"{self} has no index at {wavelength_nm:g} nm: its data run from {low:g} to "
                f"{high:g} nm. Check the wavelength and its unit, or use another glass."
            )
        count = 0 if self.formula == TABULATED else MAX_COEFFICIENTS
        padded = self.coefficients + (0.0,) * (count - len(self.coefficients))
        try:
            index = FORMULAS[self.formula](padded, float(wavelength_nm) / 1000)
        except ArithmeticError:
            index = math.nan
        if isinstance(index, complex) or not _INDEX_LIMITS[0] < index < _INDEX_LIMITS[1]:
            raise GlassError(
                f"The formula of {self} gives no believable index at {wavelength_nm:g} nm. "
                "Check the wavelength and the dispersion coefficients."
            )
        return float(index)

    def internal_transmittance(self, wavelength_nm: float, thickness: float = 10.0) -> float | None:
        """The share of light left after `thickness` mm, or None outside the maker's table."""
        table = self.transmittance
        if not table or not table[0][0] <= wavelength_nm <= table[-1][0]:
            return None
        return float(np.interp(wavelength_nm, *np.transpose(table)) ** (thickness / 10))

    @property
    def dpgf(self) -> float:
        """How far the partial dispersion of g and F lies above the normal line."""
        if not self.vd:
            return 0.0
        g, f, c = self.index([LINES_NM[line] for line in "gFC"])
        return float((g - f) / (f - c) - _normal_pgf(self.vd)) if f != c else 0.0

    def with_computed_nd_vd(self) -> Self:
        """A copy whose nd and Vd come from its formula, if that reaches the F and C lines."""
        try:
            f, d, c = (self.index(LINES_NM[line]) for line in "FdC")
        except GlassError:
            return self
        return replace(self, nd=round(d, 6), vd=round((d - 1) / (f - c), 4) if f != c else 0.0)


def model_glass(nd: float, vd: float, dpgf: float = 0.0, *, name: str = "") -> Glass:
    """A glass with this nd and Vd, and normal partial dispersions but for `dpgf`.

    Vd = 0 stands for the same index at every wavelength.
    """
    if not (_INDEX_LIMITS[0] < nd < _INDEX_LIMITS[1] and (vd == 0 or 1 <= abs(vd) < 1e5)):
        raise GlassError(f"No glass has nd = {nd:g} and Vd = {vd:g}. Check the two values.")
    nd, vd = float(nd), float(vd)
    name = name or f"{nd:.7g}/{vd:.5g}"
    if vd == 0:
        return Glass(name, "", nd, vd, HERZBERGER, (nd,), status="model")
    spread = (nd - 1) / vd
    normal_pct = 0.5450 + 0.004743 * vd  # Schott's technical note TIE-29, as is the line of g and F
    wanted = [nd, spread, spread * (_normal_pgf(vd) + dpgf), spread * normal_pct]
    terms = tuple(math.fsum(map(float.__mul__, row, wanted)) for row in _herzberger_solver())
    return Glass(name, "", nd, vd, HERZBERGER, terms, _MODEL_RANGE_NM, status="model")


def tabulated_glass(name: str, indices: Iterable[tuple[float, float]]) -> Glass:
    """A glass from pairs of a wavelength in nm and the index there. One pair holds everywhere."""
    points = sorted(indices)
    span = (points[0][0], points[-1][0]) if len(points) > 1 else ANY_WAVELENGTH_NM
    table = tuple(value for nm, index in points for value in (nm / 1000, index))
    return Glass(name, "", 1.0, 0.0, TABULATED, table, span).with_computed_nd_vd()


def _normal_pgf(vd: float) -> float:
    return 0.6438 - 0.001682 * vd


@cache
def _herzberger_solver() -> list[list[float]]:
    """The matrix from (nd, nF − nC, ng − nF, nC − nt) to Herzberger's first four coefficients."""
    units = np.eye(MAX_COEFFICIENTS, 4)
    d, f, c, g, t = (FORMULAS[HERZBERGER](list(units), LINES_NM[line] / 1000) for line in "dFCgt")
    solver: list[list[float]] = np.linalg.inv([d, f - c, g - f, c - t]).tolist()
    return solver
