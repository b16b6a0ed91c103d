"""What each analysis's chart shows."""

from collections.abc import Sequence

import numpy as np

from lenswright.analysis.color import AxialColor, LateralColor
from lenswright.analysis.diffraction import Mtf, Psf
from lenswright.analysis.field import Distortion, FieldCurves, Illumination
from lenswright.analysis.sampling import Coverage
from lenswright.analysis.section import Layout
from lenswright.analysis.seidel import Seidel
from lenswright.analysis.spot import Fans, SpotDiagram
from lenswright.analysis.wavefront import WavefrontMap, Zernike
from lenswright.arrays import Floats
from lenswright.report.chart import (
    FAINT,
    Chart,
    Dots,
    Key,
    Line,
    Mark,
    Panel,
    Picture,
    Scale,
    covering,
    span,
)

FIELD_LABELS = {
    "angle": "Field angle (°)",
    "object_height": "Object height (mm)",
    "paraxial_image_height": "Paraxial image height (mm)",
    "real_image_height": "Image height (mm)",
}
_SERIES = ("#1f6fc5", "#e08a00", "#b8327a", "#1f9254", "#6f4fc2", "#00939c", "#8a5a2b", "#c8372d")
_RAINBOW = ("#1f5fd0", "#00939c", "#1f9e3c", "#e08a00", "#d42a20")
_HEAT = ("#000000", "#400a66", "#952867", "#dd5139", "#fba50a", "#ffffe0")
_BLUE_TO_RED = ("#303695", "#74add1", "#e0f3f8", "#fee090", "#f46d43", "#a50026")
_CROWN, _FLINT, _FLINT_VD = "#d7e9f7", "#f3e6c8", 50
_DIRECTIONS = (Key("Tangential"), Key("Sagittal", dashed=True))
# Panel sizes, chosen to fill the rows of a report.
_TALL, _SQUARE, _WIDE = (160, 210), (176, 176), (330, 176)


def layout_chart(
    layout: Layout, *, width: float = 760, height: float = 340, beside: Sequence[Layout] = ()
) -> Chart:
    """The lens to scale, as large as fits. Layouts drawn `beside` one another share a scale."""
    bounds = np.array([_bounds(one) for one in (layout, *beside)])
    length, top = 1.04 * (bounds[:, 1] - bounds[:, 0]).max(), 1.12 * bounds[:, 2].max()
    length, top = max(length, top), max(top, length / 16)
    gain, left = min(width / length, height / (2 * top)), bounds[0, 0] - 0.02 * length
    marks: list[Mark] = [Line(np.array([left, left + length]), np.zeros(2), "#b4bdc7", True, 0.7)]
    for element in layout.elements:
        tint = _FLINT if 0 < element.glass.vd < _FLINT_VD else _CROWN
        marks.append(Line(element.outline[:, 0], element.outline[:, 1], width=0.9, fill=tint))
    for i, fan in enumerate(layout.rays):
        z, y = np.pad(fan, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 2).T
        marks.append(Line(z, y, _series(i), width=0.8))
    z, radius = layout.stop
    blades = radius * np.array([1, 1, np.nan, -1, -1]) + 0.1 * top * np.array([0, 1, 0, 0, -1])
    marks += [Line(np.full(5, z), blades, width=2), Line(layout.image[:, 0], layout.image[:, 1])]
    x_scale = span("z (mm)", left, left + length, max(round(length * gain / 60), 2))
    panel = Panel(x_scale, span("y (mm)", -top, top, 5), marks)
    legend = [] if beside else _field_keys(layout.over)
    return Chart([[panel]], round(length * gain), round(2 * top * gain), legend, grid=False)


def spot_chart(spots: SpotDiagram) -> Chart:
    """All fields at one scale, each with the axial Airy disc."""
    angle = np.linspace(0, 2 * np.pi, 49)
    airy = Line(spots.airy_radius_um * np.cos(angle), spots.airy_radius_um * np.sin(angle), width=1)
    x, y = (covering(f"{axis} (µm)", spots.x_um, spots.y_um, airy.x, centred=True) for axis in "xy")
    keys = _wavelength_keys(spots.over)
    panels = [
        Panel(
            x,
            y,
            [*(Dots(x_um[w], y_um[w], keys[w].color) for w in reversed(range(len(keys)))), airy],
            f"{name}: RMS {rms_um:.3g} µm" if np.isfinite(rms_um) else f"{name}: rays fail",
        )
        for name, x_um, y_um, rms_um in zip(
            field_names(spots.over), spots.x_um, spots.y_um, spots.rms_um, strict=True
        )
    ]
    disc = Key(f"Airy disc, radius {spots.airy_radius_um:.3g} µm")
    return Chart(_wrapped(panels), *_SQUARE, [*keys, disc] if np.isfinite(airy.x[0]) else keys)


def fan_chart(fans: Fans) -> Chart:
    """A column for each field, with the tangential fan above the sagittal one."""
    keys, names = _wavelength_keys(fans.over), field_names(fans.over)
    rows = []
    for axis, values in (("y", fans.tangential), ("x", fans.sagittal)):
        label = f"Δ{axis} (µm)" if fans.unit == "µm" else "OPD (waves)"
        x = span(f"Pupil {axis}", -1, 1, 2)
        y = covering(label, fans.tangential, fans.sagittal, least=1e-3, centred=True)
        rows.append(
            [
                Panel(x, y, _lines(fans.pupil, field, keys), name if axis == "y" else "")
                for name, field in zip(names, values, strict=True)
            ]
        )
    return Chart(rows, 120, 104, keys)


def field_curve_chart(curves: FieldCurves) -> Chart:
    keys = _wavelength_keys(curves.over)
    x = covering("Focus shift (mm)", curves.tangential, curves.sagittal, least=1e-4, centred=True)
    fields = np.array(curves.over.fields)
    marks = [
        *_lines(curves.tangential.T, fields, keys),
        *_lines(curves.sagittal.T, fields, keys, True),
    ]
    panel = Panel(x, _field_scale(curves.over), marks, "Field curves")
    return Chart([[panel]], *_TALL, [*keys, *_DIRECTIONS])


def distortion_chart(distortion: Distortion) -> Chart:
    """Against tan θ, or against θ for a fisheye."""
    fisheye = (abs(distortion.field_angle_deg) > 80).any()
    percent = distortion.f_theta_percent if fisheye else distortion.percent
    x = covering("Distortion (%)", percent, least=1e-3, centred=True)
    line = Line(percent, np.array(distortion.over.fields), _series(0))
    title = "Distortion from f·θ" if fisheye else "Distortion"
    return Chart([[Panel(x, _field_scale(distortion.over), [line], title)]], *_TALL)


def mtf_chart(mtf: Mtf) -> Chart:
    keys, frequencies = _field_keys(mtf.over), mtf.cycles_per_mm
    marks = [
        Line(frequencies, mtf.diffraction_limit, "#9aa5b1", width=1),
        *_lines(frequencies, mtf.tangential, keys),
        *_lines(frequencies, mtf.sagittal, keys, True),
    ]
    x = span("Frequency (cycles/mm)", 0, float(frequencies.max()) or 1.0, 6)
    panel = Panel(x, span("Modulation", 0, 1, 5), marks, "MTF")
    return Chart([[panel]], *_WIDE, [*keys, Key("Diffraction limit", "#9aa5b1"), *_DIRECTIONS])


def mtf_by_field_chart(mtf: Mtf) -> Chart:
    keys = [Key(f"{value:g} cycles/mm", _series(i)) for i, value in enumerate(mtf.cycles_per_mm)]
    fields = np.array(mtf.over.fields)
    marks = [*_lines(fields, mtf.tangential.T, keys), *_lines(fields, mtf.sagittal.T, keys, True)]
    panel = Panel(_field_scale(mtf.over), span("Modulation", 0, 1, 5), marks, "MTF over the field")
    return Chart([[panel]], *_WIDE, [*keys, *_DIRECTIONS])


def psf_chart(*images: Psf) -> Chart:
    """Each image with its own peak as white. The square root is shown, to bring out the rings."""
    panels = []
    for image in images:
        half, peak = float(image.position_um[-1]), float(image.intensity.max())
        picture = Picture(np.sqrt(image.intensity / peak), _HEAT, 0, 1)
        title = f"{field_names(image.over)[0]}: √I, peak {peak:.3g}"
        panels.append(
            Panel(span("x (µm)", -half, half), span("y (µm)", -half, half), [picture], title)
        )
    return Chart(_wrapped(panels), *_SQUARE, grid=False)


def wavefront_map_chart(maps: WavefrontMap) -> Chart:
    """The primary wavelength, each field from its lowest value in blue to its highest in red."""
    panels = []
    for name, waves in zip(field_names(maps.over), maps.waves[:, 0], strict=True):
        low, high = (float(f.reduce(waves, axis=None, initial=0)) for f in (np.fmin, np.fmax))
        title = f"{name}: {low:z.2f} to {high:z.2f} waves".replace("-", "−")
        picture = Picture(waves, _BLUE_TO_RED, low, max(high, low + 1e-3))
        panels.append(Panel(span("Pupil x", -1, 1, 2), span("Pupil y", -1, 1, 2), [picture], title))
    return Chart(_wrapped(panels), *_SQUARE, grid=False)


def zernike_chart(zernike: Zernike) -> Chart:
    """The primary wavelength's terms from defocus on."""
    keys, waves = _field_keys(zernike.over), zernike.waves[:, 0, 3:]
    y = covering("Coefficient (waves)", waves, least=1e-3)
    panel = _bars("Fringe term", 4, y, waves, keys, "Zernike terms")
    return Chart([[panel]], 1100, 170, keys)


def seidel_chart(seidel: Seidel) -> Chart:
    """Each surface's share of each sum."""
    sums = vars(seidel)
    keys = [Key(seidel_name(name), _series(i)) for i, name in enumerate(sums)]
    values = np.array(list(sums.values()))
    panel = _bars("Surface", 1, covering("Share (mm)", values), values, keys, "Seidel sums")
    return Chart([[panel]], 1100, 170, keys)


def axial_color_chart(color: AxialColor) -> Chart:
    """Longitudinal aberration and, for more than one wavelength, the paraxial focal shift."""
    keys = _wavelength_keys(color.over)
    x = covering("From the image (µm)", color.longitudinal_um, least=1e-2, centred=True)
    marks = _lines(color.longitudinal_um, color.pupil, keys)
    panels = [Panel(x, span("Pupil height", 0, 1), marks, "Longitudinal aberration")]
    if np.ptp(color.spectrum_nm):
        x = covering("Focal shift (µm)", color.focal_shift_um, least=1e-2, centred=True)
        y = span("Wavelength (nm)", color.spectrum_nm[0], color.spectrum_nm[-1], 5)
        line = Line(color.focal_shift_um, color.spectrum_nm, FAINT)
        panels.append(Panel(x, y, [line], "Axial colour"))
    return Chart([panels], *_TALL, keys)


def lateral_color_chart(color: LateralColor) -> Chart:
    keys = _wavelength_keys(color.over)
    x = covering("Chief ray shift (µm)", color.shift_um, least=1e-2, centred=True)
    marks = _lines(color.shift_um.T, np.array(color.over.fields), keys)
    return Chart([[Panel(x, _field_scale(color.over), marks, "Lateral colour")]], *_TALL, keys)


def illumination_chart(light: Illumination) -> Chart:
    x, fields = _field_scale(light.over), np.array(light.over.fields)
    panels = [
        Panel(x, covering(label, values, least=0.1), [Line(fields, values, _series(0))], title)
        for label, values, title in (
            ("Of that on the axis (%)", light.relative_percent, "Relative illumination"),
            ("Angle (°)", light.chief_ray_angle_deg, "Chief ray angle"),
        )
    ]
    return Chart([panels], 128, 176)


def field_names(over: Coverage) -> list[str]:
    unit = "°" if over.field_kind == "angle" else " mm"
    return [f"{value:.4g}{unit}".replace("-", "−") for value in over.fields]


def seidel_name(key: str) -> str:
    return key.replace("_color", " colour").capitalize()


def _series(number: int) -> str:
    return _SERIES[number % len(_SERIES)]


def _field_keys(over: Coverage) -> list[Key]:
    return [Key(name, _series(i)) for i, name in enumerate(field_names(over))]


def _wavelength_keys(over: Coverage) -> list[Key]:
    """Coloured from blue for the shortest to red for the longest, whatever the band."""
    ranked = sorted(over.wavelengths_nm)
    places = np.linspace(0, len(_RAINBOW) - 1, len(ranked)) if len(ranked) > 1 else [2]
    return [
        Key(
            f"{nm:.4g} nm" if nm < 1e3 else f"{nm:.0f} nm",
            _RAINBOW[round(places[ranked.index(nm)])],
        )
        for nm in over.wavelengths_nm
    ]


def _field_scale(over: Coverage) -> Scale:
    low, high = min(0.0, *over.fields), max(0.0, *over.fields)
    return span(FIELD_LABELS[over.field_kind], low, high if high > low else 1.0, 5)


def _lines(x: Floats, y: Floats, keys: Sequence[Key], dashed: bool = False) -> list[Mark]:
    """A line for each key, where one of x and y has a row for each."""
    rows = zip(*np.broadcast_arrays(x, y), keys, strict=True)
    return [Line(x_row, y_row, key.color, dashed) for x_row, y_row, key in rows]


def _bars(label: str, first: int, y: Scale, values: Floats, keys: list[Key], title: str) -> Panel:
    """Groups of bars for values shaped (key, group), with the groups numbered from `first`."""
    count, step = values.shape[1], 0.8 / len(keys)
    marks: list[Mark] = []
    for i, (row, key) in enumerate(zip(np.nan_to_num(values), keys, strict=True)):
        left = np.arange(count) + first - 0.4 + i * step
        x = (left[:, None] + np.array([0, 0, step, step])).ravel()
        marks.append(Line(x, np.outer(row, [0, 1, 1, 0]).ravel(), key.color, False, 0, key.color))
    numbers = tuple(range(first, first + count, count // 40 + 1))
    return Panel(Scale(label, first - 0.5, first + count - 0.5, numbers), y, marks, title)


def _wrapped(panels: list[Panel], columns: int = 4) -> list[list[Panel]]:
    return [panels[i : i + columns] for i in range(0, len(panels), columns)]


def _bounds(layout: Layout) -> tuple[float, float, float]:
    """The least z, the largest z and the largest height of all that is drawn."""
    outlines = (element.outline for element in layout.elements)
    z, y = np.vstack([*outlines, layout.image, layout.rays.reshape(-1, 2), layout.stop]).T
    return float(np.nanmin(z)), float(np.nanmax(z)), float(np.nanmax(abs(y)))
