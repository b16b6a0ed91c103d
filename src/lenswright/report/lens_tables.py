"""The tables that describe a lens, as text for a page or a terminal."""

import math
from dataclasses import dataclass
from typing import Any

from lenswright.analysis.seidel import Seidel
from lenswright.analysis.wavefront import FRINGE_TERMS, Zernike
from lenswright.lens.prescription import Lens, Surface
from lenswright.report.lens_charts import FIELD_LABELS, field_names, seidel_name

ABSENT = "n/a"
_FIRST_ORDER = (
    ("Focal length", "efl", ".4f", "mm"),
    ("f-number", "f_number", ".3f", ""),
    ("Working f-number", "working_f_number", ".3f", ""),
    ("Image NA", "image_na", ".4f", ""),
    ("Object distance", "object_distance", ".3f", "mm"),
    ("Magnification", "magnification", ".5g", ""),
    ("Back focal distance", "back_focal_distance", ".3f", "mm"),
    ("Image from paraxial focus", "defocus", ".4f", "mm"),
    ("Total track", "total_track", ".3f", "mm"),
    ("Entrance pupil diameter", "entrance_pupil_diameter", ".3f", "mm"),
    ("Entrance pupil from surface 1", "entrance_pupil_position", ".3f", "mm"),
    ("Exit pupil diameter", "exit_pupil_diameter", ".3f", "mm"),
    ("Exit pupil from image", "exit_pupil_position", ".3f", "mm"),
    ("Airy radius", "airy_radius_um", ".3f", "µm"),
    ("Axial colour", "axial_color_um", ".2f", "µm"),
)
_BY_FIELD = (
    ("Real image height (mm)", "image_height", ".4f"),
    ("RMS spot radius (µm)", "rms_spot_um", ".3f"),
    ("RMS wavefront (waves)", "rms_wavefront_waves", ".4f"),
    ("Strehl ratio", "strehl", ".3f"),
    ("Distortion (%)", "distortion_percent", ".3f"),
    ("Lateral colour (µm)", "lateral_color_um", ".2f"),
    ("Relative illumination (%)", "relative_illumination_percent", ".1f"),
    ("Chief ray angle (°)", "chief_ray_angle_deg", ".2f"),
)


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)  # these stand to the left, and numbers to the right

    def __str__(self) -> str:
        rows = [self.header, *self.rows] if self.header else self.rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = ["<" if i in self.text_columns else ">" for i in range(len(widths))]
        return "\n".join(
            "  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows
        )


def number(value: float | None, form: str) -> str:
    return ABSENT if value is None or math.isnan(value) else format(value, "z" + form)


def first_order_table(figures: dict[str, Any]) -> Table:
    rows = [
        [label, number(figures[key], form), unit]
        for label, key, form, unit in _FIRST_ORDER
        if figures[key] is not None and (key != "magnification" or figures[key])
    ]
    return Table([], rows, (0, 2))


def field_table(figures: dict[str, Any]) -> Table:
    """A column for each field. Figures that no field has are left out."""
    fields = figures["fields"]
    rows = [[label, *(number(f[key], form) for f in fields)] for label, key, form in _BY_FIELD]
    for i, frequency in enumerate(figures["mtf_cycles_per_mm"] or ()):
        pairs = ((f["mtf_tangential"][i], f["mtf_sagittal"][i]) for f in fields)
        cells = (ABSENT if t is None else f"{t:.2f} / {s:.2f}" for t, s in pairs)
        rows.append([f"MTF T / S, {frequency:g} cycles/mm", *cells])
    header = [FIELD_LABELS[figures["field_kind"]], *(f"{f['value']:.5g}" for f in fields)]
    return Table(header, [row for row in rows if set(row[1:]) != {ABSENT}])


def prescription_table(lens: Lens) -> Table:
    header = ["Surface", "Radius", "Thickness", "Glass", "nd", "Vd", "Semi-diameter"]
    shapes = (*lens.surfaces, lens.image)
    names = [f"{i} stop" if i == lens.stop else str(i) for i in range(1, len(shapes))]
    rows = [_surface_row(*pair) for pair in zip([*names, "Image"], shapes, strict=True)]
    rows[-1][2] = ""
    if math.isfinite(lens.object_distance) or lens.object_glass:
        rows.insert(0, _surface_row("Object", Surface(0, lens.object_distance, lens.object_glass)))
    return Table(header, rows, (0, 3))


def asphere_table(lens: Lens) -> Table:
    """A row for each surface that is no sphere."""
    shapes = {i: s for i, s in enumerate((*lens.surfaces, lens.image), 1) if not s.is_spherical}
    rows = [
        [
            str(i),
            number(shape.conic, ".7g"),
            "; ".join(f"r^{k}: {term:.7g}" for k, term in enumerate(shape.asphere, 1) if term),
        ]
        for i, shape in shapes.items()
    ]
    return Table(["Surface", "Conic", "Terms of the sag, in mm"], rows, (0, 2))


def seidel_table(seidel: Seidel) -> Table:
    sums = vars(seidel)
    rows = [
        [str(i), *(number(1e3 * value, ".3f") for value in shares)]
        for i, shares in enumerate(zip(*sums.values(), strict=True), 1)
    ]
    rows.append(["Sum", *(number(1e3 * shares.sum(), ".3f") for shares in sums.values())])
    return Table(["Surface", *map(seidel_name, sums)], rows)


def zernike_table(zernike: Zernike) -> Table:
    """The primary wavelength's terms that are not 0 by symmetry."""
    rows = [
        [f"Z{i}", f"{n}, {abs(m)}", *(number(value, ".4f") for value in waves)]
        for i, ((n, m), waves) in enumerate(
            zip(FRINGE_TERMS, zernike.waves[:, 0].T, strict=True), 1
        )
        if (abs(waves) > 1e-7).any()
    ]
    rows.append(["Rest, RMS", "", *(number(rest, ".4f") for rest in zernike.residual_waves[:, 0])])
    return Table(["Term", "n, m", *field_names(zernike.over)], rows)


def _surface_row(name: str, surface: Surface) -> list[str]:
    glass = surface.glass
    return [
        name,
        number(surface.radius, ".4f").replace("inf", "∞"),
        number(surface.thickness, ".4f").replace("inf", "∞"),
        *([str(glass), f"{glass.nd:.5f}", f"{glass.vd:.2f}"] if glass else ["", "", ""]),
        f"{surface.semi_diameter:.3f}" if surface.semi_diameter else "",
    ]
