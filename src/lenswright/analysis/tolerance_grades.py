"""Grades: how closely a shop makes and mounts each part. docs/tolerancing.md has the sources."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.inputs import InputModel, read_toml

GRADES = ("commercial", "precision", "high")
DEFAULT_GRADE = "precision"
ARCMIN = math.radians(1 / 60)
FRINGE = 632.8e-6 / 2  # of sag, in mm, under a helium-neon laser

# The key, its limit in each grade, and what it means.
_TABLE = (
    ("radius_percent", (0.2, 0.1, 0.025), "of the radius, or"),
    ("power_fringes", (5.0, 3.0, 1.0), "at 632.8 nm over the clear aperture, if that is looser"),
    ("thickness", (0.15, 0.05, 0.02), "mm, at an element's centre"),
    ("air_gap", (0.15, 0.05, 0.02), "mm"),
    ("index", (0.001, 0.0005, 0.0002), "at every wavelength alike"),
    ("abbe_percent", (0.8, 0.5, 0.2), "of the Abbe number"),
    ("wedge", (0.05, 0.01, 0.005), "mm between an element's thickest and thinnest edge, or"),
    ("wedge_arcmin", (15.0, 3.0, 1.5), "between its faces, if that is tighter"),
    ("concentricity", (0.025, 0.015, 0.005), "mm between the vertices of aspheres in one group"),
    ("decenter", (0.05, 0.02, 0.01), "mm, of a single element or a cemented group"),
    ("tilt_arcmin", (3.0, 1.0, 0.5), "of the same, about its front vertex"),
)
_KEYS = tuple(row[0] for row in _TABLE)

# In limits: the standard deviation of a number, and that of each component of a vector.
_SIGMAS = {
    "uniform": (1 / math.sqrt(3), 0.5),
    "normal": (
        math.sqrt(1 - 4 * math.exp(-2) / math.sqrt(2 * math.pi) / math.erf(math.sqrt(2))) / 2,
        math.sqrt(1 - 2 / math.expm1(2)) / 2,
    ),
}

# The upper bounds are far beyond any shop, and catch a value in the wrong unit.
_Length: TypeAlias = Annotated[float, Field(ge=0, le=5)]
_Percent: TypeAlias = Annotated[float, Field(ge=0, le=20)]
_Count: TypeAlias = Annotated[float, Field(ge=0, le=600)]


class Grade(InputModel):
    """Limits on each error, either way. Those that are not given come from `base`."""

    version: Literal[1] = 1
    base: Literal["commercial", "precision", "high"] = "precision"
    distribution: Literal["uniform", "normal"] = "uniform"
    radius_percent: _Percent = math.nan
    power_fringes: _Count = math.nan
    thickness: _Length = math.nan
    air_gap: _Length = math.nan
    index: Annotated[float, Field(ge=0, le=0.05)] = math.nan
    abbe_percent: _Percent = math.nan
    wedge: _Length = math.nan
    wedge_arcmin: _Count = math.nan
    concentricity: _Length = math.nan
    decenter: _Length = math.nan
    tilt_arcmin: _Count = math.nan
    surface: dict[int, dict[str, Any]] = Field(default_factory=dict)  # limits that differ there

    @model_validator(mode="before")
    @classmethod
    def _fill(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        typed = {
            key: value.lower() if isinstance(value, str) else value for key, value in given.items()
        }
        known = {str(key).lower(): value for key, value in typed.items()}
        base = known.get("base")
        column = GRADES.index(base if base in GRADES else DEFAULT_GRADE)
        return {key: limits[column] for key, limits, _ in _TABLE if key not in known} | typed

    @model_validator(mode="after")
    def _check_surfaces(self) -> Self:
        for number, limits in self.surface.items():
            if unknown := [key for key in limits if key.lower() not in _KEYS]:
                raise ValueError(
                    f"[surface.{number}] has '{unknown[0]}'. Its keys are: {', '.join(_KEYS)}."
                )
            try:
                self.at(number)
            except InputError as error:
                raise ValueError(f"[surface.{number}]: {error}") from None
        return self

    @property
    def name(self) -> str:
        return self.base if self == Grade(base=self.base) else f"{self.base}, edited"

    def at(self, number: int) -> "Grade":
        """The limits on what starts at this surface."""
        if number not in self.surface:
            return self
        own = {key.lower(): value for key, value in self.surface[number].items()}
        return Grade(**self.model_dump(exclude={"surface"}) | own)

    def curvature_limit(self, curvature: float, semi_diameter: float, conic: float = 0.0) -> float:
        """In 1/mm: the share of the radius or the fringes, whichever allows more."""
        root = math.sqrt(max(1 - (1 + conic) * (curvature * semi_diameter) ** 2, 0.0))
        by_fringes = self.power_fringes * FRINGE * root * (1 + root) / semi_diameter**2
        return max(abs(curvature) * self.radius_percent / 100, by_fringes)

    def wedge_limit_rad(self, diameter: float) -> float:
        return min(self.wedge / diameter, self.wedge_arcmin * ARCMIN)

    def sigma(self, *, lateral: bool) -> float:
        """An error's standard deviation over its limit: for a `lateral` one, in x and in y each."""
        return _SIGMAS[self.distribution][lateral]

    def to_toml(self) -> str:
        """The text of a file that `load_grade` reads as this grade."""
        lines = [
            "# Limits on the errors of manufacture, either way. Pass an edited copy to --grade.",
            "version = 1",
            f'base = "{self.base}"  # gives the limits that are left out',
            f'distribution = "{self.distribution}"  # "uniform", or "normal" cut at 2 sigma',
            "",
            *(f"{f'{key} = {getattr(self, key)}':24}# {meaning}" for key, _, meaning in _TABLE),
            "",
            "# Other limits for what starts at one surface go last:",
            "# [surface.3]",
            "# decenter = 0.005",
        ]
        for number, limits in self.surface.items():
            own = self.at(number)
            lines += ["", f"[surface.{number}]"]
            lines += [f"{key} = {getattr(own, key)}" for key in map(str.lower, limits)]
        return "\n".join(lines) + "\n"


def load_grade(grade: Grade | PathLike = DEFAULT_GRADE) -> Grade:
    """The grade of this name, or the one in this TOML file."""
    if isinstance(grade, Grade):
        return grade
    if isinstance(grade, str) and grade.lower() in GRADES:
        return Grade.model_validate({"base": grade})
    if Path(grade).suffix.lower() != ".toml":
        raise InputError(
            f"There is no grade '{grade}'. Choose {', '.join(GRADES)}, or a .toml file."
        )
    if not read_toml(grade):
        raise InputError(f"{grade} sets nothing. --print-grade gives a file to start from.")
    return Grade.load(grade)
