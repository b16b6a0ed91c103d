"""Self-contained HTML pages."""

import io
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lenswright import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Text stays text, which draws faster than outlines; the salt makes equal plots equal bytes.
_SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "lenswright"}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def render(template: str, **values: Any) -> str:
    """Fill a template from `templates/`. Every value is escaped; `figure | svg` draws a plot."""
    return _environment().get_template(template).render(version=__version__, **values)


def svg(figure: "Figure") -> Markup:
    """A figure as an element that can stand inside a page."""
    import matplotlib

    text = io.StringIO()
    with matplotlib.rc_context(_SVG_SETTINGS):
        figure.savefig(text, format="svg", metadata=_NO_METADATA)
    drawing = text.getvalue()
    # Matplotlib numbers its groups from 1 in every figure, and a page's ids must be unique.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", drawing[drawing.index("<svg") :]))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("lenswright.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = svg
    return environment
