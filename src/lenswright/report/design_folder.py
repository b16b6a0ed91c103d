"""A design run as a folder: a .zmx file a design, `designs.json` and `report.html`."""

import json
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from lenswright import __version__
from lenswright.designer.result import Design, DesignResult
from lenswright.errors import FileError
from lenswright.files import PathLike, write_file
from lenswright.formats.lens_files import DESIGNS_FORMAT, DESIGNS_VERSION
from lenswright.formats.lens_json import lens_to_dict
from lenswright.formats.zmx_writer import zmx_text

CHECKPOINT = "checkpoint.safetensors"  # of a search whose results are not yet saved
_OUR_FILES = ("design-[0-9][0-9].zmx", "designs.json", "report.html")


def check_folder(
    folder: PathLike, files: tuple[str, ...] = _OUR_FILES, *, overwrite: bool = False
) -> None:
    """Raise now what saving such files into this folder would raise after the search."""
    target = Path(folder).absolute()
    nearest = next(place for place in (target, *target.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise FileError(f"{nearest} is a file. Name a folder for the results.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise FileError(f"Cannot write in {nearest}: permission denied. Name another folder.")
    if not overwrite and (earlier := _earlier_results(target, files)):
        raise FileError(
            f"{folder} already holds results ({earlier[0].name}). Name another folder, or pass "
            "--overwrite to replace them."
        )


def save_designs(result: DesignResult, folder: PathLike, *, overwrite: bool = False) -> None:
    """Write the results. With `overwrite`, no design of an earlier run is left among them."""
    from lenswright.report.design_report import design_report

    check_folder(folder, overwrite=overwrite)
    contents = {f"{design.name}.zmx": zmx_text(design.lens) for design in result.designs}
    contents["designs.json"] = json.dumps(_record(result), indent=1, allow_nan=False) + "\n"
    for name, content in contents.items():
        write_file(Path(folder, name), content, overwrite=overwrite)
    write_file(Path(folder, "report.html"), design_report(result), overwrite=overwrite)
    for path in _earlier_results(Path(folder), _OUR_FILES):
        if path.suffix == ".zmx" and path.name not in contents and path.is_file():
            path.unlink()


def _earlier_results(folder: Path, files: tuple[str, ...]) -> list[Path]:
    return sorted(path for pattern in files for path in folder.glob(pattern))


def _record(result: DesignResult) -> dict[str, Any]:
    return {
        "format": DESIGNS_FORMAT,
        "version": DESIGNS_VERSION,
        "lenswright": __version__,
        "spec": result.spec.model_dump(exclude_none=True),
        "seed": result.seed,
        "stop_reason": result.stop_reason,
        "notes": result.notes,
        "ranked_by": result.ranked_by,
        "trials": result.trials,
        "designs": [design_record(design) for design in result.designs],
    }


def design_record(design: Design) -> dict[str, Any]:
    return {field.name: getattr(design, field.name) for field in fields(design)} | {
        "file": f"{design.name}.zmx",
        "efl": design.lens.efl,
        "magnification": design.magnification,
        "object_distance": design.object_distance,
        "diameter": design.diameter,
        "glasses": [f"{glass.maker}:{glass.name}" for glass in design.lens.glasses],
        "margins": [asdict(one) | {"margin": one.margin} for one in design.margins],
        "lens": lens_to_dict(design.lens),
    }
