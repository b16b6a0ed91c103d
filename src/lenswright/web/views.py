"""The page, and the parts of it that the server draws. Tables and charts come from `report`."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from lenswright import __version__
from lenswright.analysis.section import layout
from lenswright.analysis.tolerance_grades import GRADES
from lenswright.formats.seq_writer import seq_losses
from lenswright.formats.zmx_writer import zmx_losses
from lenswright.report import choosing
from lenswright.report.chart_svg import to_svg
from lenswright.report.design_report import distortion_scale, margin_table
from lenswright.report.lens_section import Section, lens_section
from lenswright.report.lens_tables import prescription_table
from lenswright.report.tolerance_report import tolerance_report
from lenswright.web import forms
from lenswright.web.api_lenses import KnownLens, analysed, toleranced
from lenswright.web.bounds import Refusal
from lenswright.web.context import Context, KnownJob, Served
from lenswright.web.jobs import Candidate, Job
from lenswright.web.models import MAX_FRAMES, GradeName

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)

_LENS = "/views/{job_id}/lenses/{key}"


@router.get("/")
def page(context: Served) -> str:
    return _render(
        "index.html",
        version=__version__,
        forms=forms,
        axes=choosing.FIGURES,
        bounds=context.bounds,
        max_frames=MAX_FRAMES,
    )


@router.get("/views/{job_id}/gallery")
def gallery(job: KnownJob, x: str, y: str) -> str:
    if not {x, y} <= choosing.FIGURES.keys():
        raise Refusal(422, f"The axes are {', '.join(choosing.FIGURES)}.")
    return draw_gallery(job, x, y)


@router.get(_LENS)
async def sheet(one: KnownLens, job: KnownJob, request: Request, context: Served) -> str:
    return await context.draw(request, lambda: draw_sheet(context, job, one))


@router.get(_LENS + "/aberrations")
async def aberrations(one: KnownLens, request: Request, context: Served) -> str:
    def draw() -> str:
        return _render("aberrations.html", section=_section(one, detailed=True)[1])

    return await context.draw(request, draw)


@router.get(_LENS + "/tolerances")
async def tolerances(
    one: KnownLens, job: KnownJob, request: Request, context: Served, grade: GradeName | None = None
) -> str:
    return await context.draw(request, lambda: tolerance_report(toleranced(one, job, grade)))


@router.get(_LENS + "/locks")
def locks(one: KnownLens) -> str:
    return _render("locks.html", rows=forms.lock_rows(one.lens))


@router.get(_LENS + "/beside/{other}")
async def compare(
    one: KnownLens, other: str, job: KnownJob, request: Request, context: Served
) -> str:
    pair = (one, job.lens(other))
    designs = [each.design for each in pair if each.design]
    if len(designs) < len(pair):
        raise Refusal(409, "Only designs can be compared.")

    def draw() -> str:
        charts = choosing.paired_charts([design.lens for design in designs])
        return _render(
            "compare.html",
            job=job,
            pair=pair,
            rows=choosing.compared(*designs),
            charts={title: list(map(to_svg, both)) for title, both in charts.items()},
            prescriptions=[prescription_table(each.lens) for each in pair],
        )

    return await context.draw(request, draw)


def draw_gallery(job: Job, x: str, y: str) -> str:
    shown = job.lenses
    designs = [one.design for one in shown if one.design]
    if not designs:
        return ""
    layouts = [layout(design.lens) for design in designs]
    sketches = [to_svg(choosing.sketch(drawn, layouts)) for drawn in layouts]
    chart, places = choosing.trade_off(designs, x, y)
    return _render(
        "gallery.html",
        cards=[
            {"rank": rank, "one": one, "sketch": sketch, "place": place}
            for rank, (one, sketch, place) in enumerate(
                zip(shown, sketches, places, strict=True), 1
            )
        ],
        plot=to_svg(chart),
        axes=(choosing.FIGURES[x], choosing.FIGURES[y]),
        figures=choosing.FIGURES,
    )


def draw_sheet(context: Context, job: Job, one: Candidate) -> str:
    notes, section = _section(one, detailed=False)
    losses = [f"In the .zmx: {loss}" for loss in zmx_losses(one.lens)]
    losses += [f"In the .seq: {loss}" for loss in seq_losses(one.lens)]
    return _render(
        "sheet.html",
        job=job,
        one=one,
        section=section,
        notes=list(map(context.for_page, notes)),
        losses=losses,
        margins=one.design and margin_table(one.design),
        figures=choosing.FIGURES,
        grades=GRADES,
    )


def _section(one: Candidate, *, detailed: bool) -> tuple[tuple[str, ...], Section]:
    analysis = analysed(one)
    scale = distortion_scale(one.design) if one.design else "paraxial"
    return analysis.notes, lens_section(analysis, detailed=detailed, distortion_scale=scale)


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    """Every value is escaped. The reports' macros can be imported."""
    loaders = [PackageLoader(f"lenswright.{package}") for package in ("web", "report")]
    return Environment(loader=ChoiceLoader(loaders), autoescape=True, undefined=StrictUndefined)
