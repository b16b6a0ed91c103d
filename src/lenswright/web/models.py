"""The JSON of the API's requests and answers."""

from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from lenswright import confocal, hartmann
from lenswright.analysis.tolerance_grades import GRADES
from lenswright.designer.spec import Spec
from lenswright.web.jobs import Candidate, Kind, State

MAX_COUNT = 24  # layouts that a gallery still shows at a glance
MAX_SECONDS = 600
MAX_FRAMES = 4000


def without_paths(spec: Any) -> Any:
    """Refuse the keys of a specification that would name a file on the server."""
    for key, value in spec.items() if isinstance(spec, dict) else ():
        if key.lower() == "catalogs" and value:
            raise ValueError("catalogs cannot be paths here. Upload the .agf files instead.")
        if key.lower() == "grade" and str(value).lower() not in GRADES:
            raise ValueError(f"grade is one of {', '.join(GRADES)}. A file needs the command line.")
    return spec


SpecWithoutPaths = Annotated[Spec, BeforeValidator(without_paths)]
GradeName = Literal["commercial", "precision", "high"]
FileId = Annotated[str, Field(max_length=40, description="An id from POST /api/files.")]
Catalogs = Annotated[list[FileId], Field(max_length=20, description="Glass catalogs in AGF.")]
Seconds = Annotated[float | None, Field(gt=0, le=MAX_SECONDS, description="How long to search.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class DesignRequest(Body):
    spec: SpecWithoutPaths
    catalogs: Catalogs = []
    count: int = Field(default=8, ge=1, le=MAX_COUNT)
    seed: int = Field(default=0, ge=0, lt=2**53)
    time: Seconds = None


class LensRequest(Body):
    file: FileId
    catalogs: Catalogs = []
    configuration: int | None = Field(default=None, ge=1)
    aim: bool = False
    full_pupil: bool = False


class ImproveRequest(Body):
    spec_file: FileId | None = None
    lock: list[Annotated[str, Field(max_length=20)]] = Field(default=[], max_length=500)
    efl: float | None = None
    goal: Literal["as-built", "spot"] | None = None
    grade: GradeName | None = None
    glasses: list[str] | None = None
    search: bool = False
    time: Seconds = None


class HartmannRequest(Body):
    bench: hartmann.Bench
    reference: FileId
    frames: list[FileId] = Field(max_length=MAX_FRAMES)
    form: hartmann.LensForm = hartmann.LensForm()
    plus_cylinder: bool = False


class ConfocalRequest(Body):
    setup: confocal.Setup
    scans: list[FileId] = Field(
        max_length=MAX_FRAMES, description="One table, one TIFF stack, or numbered frames."
    )
    z_step_um: float | None = None
    z_start_um: float = 0.0
    nominal: float = 0.0
    tolerance: float = Field(default=0.25, gt=0, description="About the nominal w040, in waves.")
    method: Literal["fit", "network"] = "fit"
    astigmatism: Literal["auto", "always", "never"] = "auto"
    columns: int | None = Field(default=None, ge=1, le=100_000)


class Problem(BaseModel):
    error: str
    fields: dict[str, str] = Field(default={}, description="A message for each key at fault.")


class UploadedFile(BaseModel):
    id: str
    name: str


class FormValues(BaseModel):
    values: dict[str, Any]
    notes: list[str] = []


class Status(BaseModel):
    version: str
    ready: bool = Field(description="False while the kernels load or compile.")


class LensState(BaseModel):
    key: str
    name: str
    figures: dict[str, Any] = Field(description="A design's figures, as in designs.json.")

    @classmethod
    def of(cls, one: Candidate) -> Self:
        names = [field.name for field in fields(one.design)] if one.design else []
        figures = {name: getattr(one.design, name) for name in names if name != "lens"}
        return cls(key=one.key, name=one.name, figures=figures)


class JobState(BaseModel):
    id: str
    kind: Kind
    state: State
    revision: int = Field(description="Rises with each change of state or of results.")
    phase: str
    done: float = Field(description="From 0 to 1.")
    seconds: float
    stopped: bool
    abandoned: bool = Field(description="Whether it was stopped because nobody asked after it.")
    simulated: bool
    problem: Problem | None
    notes: list[str]
    request: dict[str, Any]
    files: list[UploadedFile]
    lenses: list[LensState] = Field(description="The best first; or before, then after.")
    ranked_by: str = Field(description="In words, once a search has ended.")
    measured: dict[str, Any] | None
    downloads: list[str]
