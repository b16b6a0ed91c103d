"""`lenswright train`."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from lenswright.training.trainer import Progress

_SKIPS_SHOWN = 10


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def train(
    recipe: Annotated[
        str, Argument(help="A recipe in TOML, or the name of a shipped one, such as objectives.")
    ],
    references: Annotated[
        Path | None, Option(metavar="FOLDER", help="Lens files to learn from.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder for the run.  [default: results/RECIPE]")
    ] = None,
    device: Annotated[Device, Option(case_sensitive=False, help="Where to train.")] = Device.cpu,
    steps: Annotated[int | None, Option(help="Instead of the recipe's.")] = None,
    threads: Annotated[int | None, Option(min=1, max=256, help="[default: every core]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier run.")] = False,
) -> None:
    """Train a network that infers lenses. It needs the `train` extra."""
    from lenswright.errors import InputError

    if not find_spec("torch"):
        raise InputError("Training needs PyTorch. Run: pip install 'lenswright[train]'")
    from rich import progress as rich
    from rich.console import Console

    from lenswright.files import write_file
    from lenswright.report.training_report import curves_page
    from lenswright.training import trainer
    from lenswright.training.kinds import load_recipe

    folder = out or Path("results") / Path(recipe).stem
    loaded = load_recipe(recipe, references, **({} if steps is None else {"steps": steps}))
    for note in loaded.notes[:_SKIPS_SHOWN]:
        typer.echo(note)
    if len(loaded.notes) > _SKIPS_SHOWN:
        typer.echo(f"And {len(loaded.notes) - _SKIPS_SHOWN} more.")
    console = Console(stderr=True, highlight=False)
    columns = (*rich.Progress.get_default_columns(), rich.MofNCompleteColumn())
    with rich.Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=loaded.settings.steps)

        def show(state: "Progress") -> None:
            loss = f"loss {state.curves['loss'][-1]:.3f}"
            bar.update(task, description=loss, completed=state.step)
            if state.saved:
                page = curves_page(state.curves, state.steps)
                write_file(folder / "curves.html", page, overwrite=True)
                if bar.disable:
                    console.print(f"Step {state.step} of {state.steps}: {loss}")

        try:
            network = trainer.train(
                loaded,
                folder,
                device=device.value,
                threads=threads,
                resume=resume,
                overwrite=overwrite,
                progress=show,
            )
        except KeyboardInterrupt:
            typer.echo("Interrupted. The same command with --resume goes on.", err=True)
            raise typer.Exit(130) from None
    for name, value in network.about["scores"].items():
        typer.echo(f"{name}: {value:.5g}")
    typer.echo(f"Wrote {folder / trainer.WEIGHTS}, with {trainer.CARD} and curves.html beside it.")
