"""What the commands that search for lenses share: options, the progress bar and the table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from lenswright.designer.result import Design, Progress

Goal = Annotated[
    str | None, Option(help="as-built, or spot for the least nominal spot.  [default: as-built]")
]
Grade = Annotated[
    str | None, Option(help="commercial, precision, high, or a .toml file.  [default: precision]")
]
Seed = Annotated[int, Option(help="Another seed is another search.")]
Threads = Annotated[int | None, Option(help="[default: every core]")]
Seconds = Annotated[
    float | None, Option(metavar="SECONDS", help="Search and polish for this long.")
]

# Each heading, with the figure below it and its format.
_COLUMNS = {
    "Spot\nµm": ("rms_spot_um", "#.4g"),
    "As built\nµm": ("as_built_spot_um", "#.3g"),
    "As built\nwaves": ("as_built_waves", ".3f"),
    "Work.\ndist.": ("working_distance", ".2f"),
    "Track\nmm": ("total_track", ".1f"),
    "Dia.\nmm": ("diameter", ".1f"),
    "Glass\ncost": ("glass_cost", ".1f"),
}


def listed(option: str | None) -> list[str] | None:
    """The items of an option, with commas or spaces between them."""
    return option.replace(",", " ").split() if option is not None else None


@contextmanager
def checkpoint_in(folder: Path) -> Iterator[Path]:
    """Search and save within this. The file stays only if the search has not come to its end."""
    from lenswright.errors import InfeasibleError
    from lenswright.report.design_folder import CHECKPOINT

    path = folder / CHECKPOINT
    try:
        yield path
    except InfeasibleError:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = (rich.TextColumn("{task.description}"), rich.BarColumn(), rich.TaskProgressColumn())
    best = rich.TextColumn("{task.fields[best]}")
    with rich.Progress(
        *columns, best, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1, best="")

        def show(state: "Progress") -> None:
            if state.phase == "compiling":
                console.print("Compiling for this processor. It takes about half a minute, once.")
            spot = f"best spot {state.best_spot_um:.3g} µm" if state.best_spot_um else ""
            bar.update(task, description=state.phase.title(), completed=state.done, best=spot)

        yield show


def print_designs(designs: Iterable["Design"]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    table.add_column("Design", no_wrap=True)
    table.add_column("Groups", overflow="fold")
    for heading in _COLUMNS:
        table.add_column(heading, justify="right", no_wrap=True)
    for one in designs:
        values = ((getattr(one, name), form) for name, form in _COLUMNS.values())
        cells = ("?" if value is None else format(value, form) for value, form in values)
        table.add_row(one.name, one.sequence, *cells)
    Console(highlight=False, markup=False).print(table)
