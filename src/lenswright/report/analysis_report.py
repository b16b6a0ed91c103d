"""The report on lenses that were read from files."""

from collections.abc import Mapping

from lenswright.analysis.summary import Analysis
from lenswright.report.lens_section import lens_section
from lenswright.report.page import render


def analysis_report(analyses: Mapping[str, Analysis], errors: Mapping[str, str] = {}) -> str:
    """A self-contained page on each analysis under its title, and on files that gave `errors`."""
    lenses = [
        {"title": title, "analysis": analysis, "section": lens_section(analysis, detailed=True)}
        for title, analysis in analyses.items()
    ]
    return render("analysis.html", lenses=lenses, errors=errors)
