"""`lenswright hartmann train` and `classify`: the published classifier of stock powers."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lenswright.cli.hartmann_options import frame_files
from lenswright.cli.measuring import AsJson, Overwrite, ReportFile, Seed, refuse_outputs
from lenswright.errors import LenswrightError


def train(
    folder: Annotated[Path, typer.Argument(help="A subfolder of frames for each stock lens.")],
    out: Annotated[Path, typer.Option(help="The classifier file to write, in JSON.")],
    neighbours: Annotated[int, typer.Option(min=1, help="The KNN's k.")] = 5,
    report: ReportFile = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train an SVM and a KNN that name a lens's stock power, and score both."""
    from lenswright.files import write_file
    from lenswright.hartmann.stock import METHODS, StockClassifier

    refuse_outputs(out, report, overwrite=overwrite)
    classifier, skipped = StockClassifier.train(folder, neighbours)
    for problem in skipped:
        typer.echo(f"Left out {problem}", err=True)
    scores = {method: classifier.score(method, seed) for method in METHODS}
    classifier.save(out, overwrite=overwrite)
    typer.echo(f"{len(classifier.labels)} frames of {len(classifier.classes)} lenses")
    for method, score in scores.items():
        typer.echo(
            f"{method.upper()}: {score.folds}-fold F1 {score.f1:.2%}; {score.confusion.trace()} "
            f"of {score.confusion.sum()} held-out frames named rightly"
        )
    if report:
        from lenswright.report.hartmann_stock import stock_report

        write_file(report, stock_report(classifier, scores), overwrite=overwrite)
    typer.echo(f"Wrote {out}")


def classify(
    frames: Annotated[list[Path], typer.Argument(help="Frames of lenses, or folders of them.")],
    model: Annotated[Path, typer.Option(help="The file that train wrote.")],
    knn: Annotated[bool, typer.Option("--knn", help="Use the KNN, not the SVM.")] = False,
    as_json: AsJson = False,
) -> None:
    """Name each frame's stock lens. Status 1 if a frame is refused."""
    from lenswright.hartmann.frames import in_parallel
    from lenswright.hartmann.stock import StockClassifier

    classifier, files = StockClassifier.load(model), frame_files(frames)
    matches = in_parallel(lambda file: classifier.classify(file, "knn" if knn else "svm"), files)
    refused = False
    for file, match in zip(files, matches, strict=True):
        if isinstance(match, LenswrightError):
            row, line, refused = {"error": str(match)}, f"Error: {match}", True
        else:
            row, line = asdict(match), "  ".join([match.label, *match.flags])
        typer.echo(json.dumps({"file": str(file)} | row) if as_json else f"{file}  {line}")
    raise typer.Exit(refused)
