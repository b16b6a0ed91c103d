"""A chart as SVG that stands inside a page."""

import base64
import io

import numpy as np
from markupsafe import Markup, escape

from lenswright.arrays import Floats
from lenswright.report.chart import FAINT, GRID, INK, Chart, Dots, Line, Panel, Picture, tick_text

_LEFT, _RIGHT, _TOP, _BOTTOM, _LEGEND_ROW = 56, 14, 22, 40, 18  # in pixels
_LETTER = 6.2  # the mean width of one, in pixels
_FINE = 10  # marks are placed in whole tenths of a pixel, which keeps pages small
_BLANK = 255  # the last of a picture's colours
_DASH = ' stroke-dasharray="45 30"'


def to_svg(chart: Chart) -> Markup:
    cell_x, cell_y = chart.width + _LEFT + _RIGHT, chart.height + _TOP + _BOTTOM
    width = cell_x * max(map(len, chart.rows))
    panels = (
        f'<g transform="translate({column * cell_x + _LEFT:g} {row * cell_y + _TOP:g})">'
        f"{_panel(chart, panel)}</g>"
        for row, panels in enumerate(chart.rows)
        for column, panel in enumerate(panels)
    )
    legend, height = _legend(chart, width, cell_y * len(chart.rows))
    return Markup(
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="system-ui, sans-serif" font-size="11" '
        f'fill="{FAINT}" text-anchor="middle">{"".join(panels)}{legend}</svg>'
    )


def _panel(chart: Chart, panel: Panel) -> str:
    width, height = chart.width, chart.height
    x_gain, y_gain = width / (panel.x.high - panel.x.low), height / (panel.y.high - panel.y.low)
    rules, texts, marks, pictures = [], [], [], []
    labels = [tick_text(tick) for tick in panel.x.ticks]
    crowded = (max(map(len, labels), default=0) + 1) * _LETTER * (len(labels) - 1) > width
    for i, tick in enumerate(panel.x.ticks):
        x = (tick - panel.x.low) * x_gain
        rules.append(f"M{x:.1f} {height + 3:g}V{0 if chart.grid else height:g}")
        texts.append(_text(x, height + 15, "" if crowded and i % 2 else labels[i]))
    for tick in panel.y.ticks:
        y = (panel.y.high - tick) * y_gain
        rules.append(f"M-3 {y:.1f}H{width if chart.grid else 0:g}")
        texts.append(_text(-6, y + 4, tick_text(tick), ' text-anchor="end"'))
    texts.append(_text(width / 2, height + 30, panel.x.label))
    texts.append(_text(-height / 2, 12 - _LEFT, panel.y.label, ' transform="rotate(-90)"'))
    texts.append(_text(width / 2, -7, panel.title, f' fill="{INK}" font-size="12"'))
    for mark in panel.marks:
        if isinstance(mark, Picture):
            pictures.append(f'<image width="{width:g}" height="{height:g}" href="{_png(mark)}"/>')
        else:
            points = [(mark.x - panel.x.low) * x_gain, (panel.y.high - mark.y) * y_gain]
            marks.append(_path(mark, np.rint(_FINE * np.column_stack(points))))
    return (
        f'<path d="{"".join(rules)}" stroke="{GRID if chart.grid else FAINT}"/>{"".join(pictures)}'
        f'<rect width="{width:g}" height="{height:g}" fill="none" stroke="#b4bdc7"/>'
        f'<g transform="scale({1 / _FINE})" fill="none" stroke-linecap="round" '
        f'stroke-linejoin="round">{"".join(marks)}</g>{"".join(texts)}'
    )


def _path(mark: Line | Dots, points: Floats) -> str:
    shown = abs(points).sum(axis=1) < 1e9
    numbers = tuple(points[shown].astype(int).ravel().tolist())
    if isinstance(mark, Dots):
        steps = "M%d %dh0" * (len(numbers) // 2) % numbers
        return f'<path d="{steps}" stroke="{mark.color}" stroke-width="{2 * _FINE}"/>'
    joined = np.append(False, shown[:-1])[: len(shown)][shown].tolist()
    steps = "".join([" %d %d" if one else "M%d %d" for one in joined]) % numbers
    end, paint = ("Z", f' fill="{mark.fill}"') if mark.fill and steps else ("", "")
    return (
        f'<path d="{steps}{end}" stroke="{mark.color}" '
        f'stroke-width="{_FINE * mark.width:g}"{paint}{_DASH if mark.dashed else ""}/>'
    )


def _png(picture: Picture) -> str:
    from PIL import Image

    anchors = np.array([list(bytes.fromhex(color[1:])) for color in picture.colors])
    steps = np.linspace(0, len(anchors) - 1, _BLANK)
    palette = np.transpose([np.interp(steps, range(len(anchors)), one) for one in anchors.T])
    shares = ((picture.values[::-1] - picture.low) / (picture.high - picture.low)).clip(0, 1)
    levels = np.nan_to_num(np.rint(shares * (_BLANK - 1)), nan=_BLANK)
    image, file = Image.fromarray(levels.astype(np.uint8)), io.BytesIO()
    image.putpalette(palette.round().astype(np.uint8).tobytes() + bytes(3))
    image.save(file, "png", transparency=_BLANK)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _legend(chart: Chart, width: float, top: float) -> tuple[str, float]:
    """The legend in as many rows as it needs, and the height at which it ends."""
    parts, x, y = [], float(_LEFT), top + 6
    for key in chart.legend:
        length = 34 + _LETTER * len(key.text)
        if x + length > width + 10 and x > _LEFT:
            x, y = _LEFT, y + _LEGEND_ROW
        dash = ' stroke-dasharray="5 3"' if key.dashed else ""
        parts.append(f'<path d="M{x:.0f} {y:g}h18" stroke="{key.color}" stroke-width="2"{dash}/>')
        parts.append(_text(x + 22, y + 4, key.text, ' text-anchor="start"'))
        x += length
    return "".join(parts), y + 10 if parts else top


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>' if text else ""
