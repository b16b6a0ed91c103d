"""The tables of a specification."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from lenswright.inputs import InputModel

Length = Annotated[float, Field(gt=0, le=1e6)]
Clearance = Annotated[float, Field(ge=0, le=1e6)]
Percent = Annotated[float, Field(ge=0, le=100)]


class Limits(InputModel):
    """Lengths are in mm. A limit that is None gets a default for the lens's size, or is off."""

    min_working_distance: Clearance | None = None
    max_total_track: Length | None = None
    min_center_thickness: Length | None = None
    max_center_thickness: Length | None = None
    min_edge_thickness: Clearance | None = None
    min_air_gap: Clearance | None = None
    max_distortion_percent: Annotated[float, Field(gt=0, le=100)] | None = None
    min_off_axis_beam_percent: Annotated[float, Field(ge=0, le=200)] | None = None
    max_diameter: Length | None = None
    mount_margin: Clearance | None = None
    max_chief_ray_angle_deg: Annotated[float, Field(ge=0.01, lt=90)] | None = None
    min_relative_illumination_percent: Percent | None = None
    max_working_f_number: Annotated[float, Field(gt=0, le=1e6)] | None = None
    min_object_distance: Length | None = None
    max_conjugate_length: Length | None = None
    max_glass_cost: Annotated[float, Field(gt=0)] | None = None
    max_expansion_mismatch: Annotated[float, Field(ge=0, le=1000)] | None = None  # in ppm/K
    min_transmittance_percent: Percent | None = None

    @classmethod
    def _advice(cls, key: str) -> str:
        from lenswright.designer.spec import Spec

        if key in Spec.model_fields:
            return "It is not a limit: move it above [limits]."
        return super()._advice(key)


class Microscope(InputModel):
    """An objective for a tube lens, traced from the tube lens towards the specimen."""

    magnification: Annotated[float, Field(gt=0, le=500)]
    na: Annotated[float, Field(ge=0.001, le=0.95)]  # the sine of the real marginal ray
    tube_lens: Length = 200.0
    field_number: Annotated[float, Field(ge=0, le=200)] = 22.0


class Plate(InputModel):
    """A cover glass, window or filter. A bare number is its thickness."""

    thickness: Length
    glass: str | None = None
    gap: Clearance = 0.0  # the air on the side away from the lens

    @model_validator(mode="before")
    @classmethod
    def _from_thickness(cls, given: Any) -> Any:
        return {"thickness": given} if isinstance(given, int | float | str) else given
