"""The sources of starting points that users choose by name."""

from functools import cache
from typing import Literal, get_args

from lenswright.designer.archive import Archive, shipped_archive
from lenswright.designer.archive_starts import archive_starts
from lenswright.designer.model_starts import network_starts
from lenswright.designer.problem import Problem
from lenswright.designer.starts import Starts, in_turn, random_starts
from lenswright.errors import DomainError, InputError
from lenswright.files import PathLike

Source = Literal["model", "network", "archive", "random"]


def choose_starts(
    problem: Problem, source: Source | Starts, model: PathLike | None
) -> tuple[Starts, list[str]]:
    """The source, and notes for the user. "model" is the network and the archive in turn."""
    if model is not None and source not in ("model", "network"):
        raise InputError("A model is of use only with the starts 'model' or 'network'.")
    if callable(source):
        return source, []
    if source not in get_args(Source):
        raise InputError(f"starts must be one of {', '.join(get_args(Source))}, not {source!r}.")
    if source == "random":
        return random_starts, []
    if source == "archive":
        return _archive_starts(), []
    try:
        starts, notes = network_starts(problem, model), []
    except DomainError as error:
        starts, notes = random_starts, [f"{error} Random starts took its place."]
    if source == "model":
        starts = in_turn(_archive_starts(), starts)
    return starts, notes


@cache
def _archive_starts() -> Starts:
    return archive_starts(
        Archive.joined([shipped_archive(), shipped_archive("archive-objectives")])
    )
