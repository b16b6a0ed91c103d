"""An improvement as a folder: the lens, its specification, its figures and the report."""

import json
from pathlib import Path

from lenswright import __version__
from lenswright.files import PathLike, write_file
from lenswright.formats.lens_files import write_lens
from lenswright.improver.job import Improvement
from lenswright.report.design_folder import check_folder, design_record

FILES = ("improved.zmx", "spec.toml", "improvement.json", "report.html")
FORMAT, VERSION = "lenswright-improvement", 1


def save_improvement(
    result: Improvement, folder: PathLike, *, overwrite: bool = False
) -> list[str]:
    """Write the four files. Returns a note on each thing that the .zmx file cannot hold."""
    from lenswright.report.improvement_report import improvement_report

    check_folder(folder, FILES, overwrite=overwrite)
    spec = result.spec
    # A specification's own files are looked for beside it, and it now lies elsewhere.
    grade = str(Path(spec.grade).absolute()) if spec.grade.lower().endswith(".toml") else spec.grade
    catalogs = tuple(str(Path(path).absolute()) for path in spec.catalogs)
    toml = spec.model_copy(update={"grade": grade, "catalogs": catalogs}).to_toml()
    losses = write_lens(result.after.lens, Path(folder, FILES[0]), overwrite=overwrite)
    write_file(Path(folder, FILES[1]), toml, overwrite=overwrite)
    write_file(Path(folder, FILES[2]), improvement_json(result), overwrite=overwrite)
    write_file(Path(folder, FILES[3]), improvement_report(result), overwrite=overwrite)
    return [loss for loss in losses if not loss.startswith("Semi-diameters")]  # ours are the rays'


def improvement_json(result: Improvement) -> str:
    """A figure that failed rays leave unknown is null."""
    record = {
        "format": FORMAT,
        "version": VERSION,
        "lenswright": __version__,
        "spec": result.spec.model_dump(exclude_none=True),
    }
    for name in ("is_improved", "gain", "ranked_by", "notes", "seed", "stop_reason", "trials"):
        record[name] = getattr(result, name)
    for name in ("before", "refocused", "after"):
        design = getattr(result, name)
        record[name] = design and design_record(design) | {
            "file": FILES[0] if name == "after" else None
        }
    finite = json.loads(json.dumps(record), parse_constant=lambda _: None)
    return json.dumps(finite, indent=1) + "\n"
