"""Reading and writing lens files of every kind, told apart by their extension."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from lenswright.errors import FileError, LenswrightError
from lenswright.files import PathLike, read_text, write_file
from lenswright.formats.agf import read_agf
from lenswright.formats.draft import chosen_configuration, finish
from lenswright.formats.lens_json import check_format, lens_from_dict, lens_to_dict
from lenswright.formats.zmx_reader import zmx_draft
from lenswright.formats.zmx_writer import zmx_losses, zmx_text
from lenswright.glass.catalog import Catalog, bundled
from lenswright.lens.prescription import Lens

MAX_MB = {".zmx": 20, ".seq": 2, ".json": 50, ".csv": 1, ".tsv": 1, ".txt": 1}
DESIGNS_FORMAT, DESIGNS_VERSION = "lenswright-designs", 1


def read_lens(
    path: PathLike, *, catalogs: Iterable[PathLike] = (), configuration: int | None = None
) -> Lens:
    """The lens in a .zmx, .seq, .json, .csv, .tsv or .txt file. Its `notes` say what was assumed.

    `catalogs` are AGF files, which take precedence over the bundled glass. `configuration` counts
    from 1, and picks a configuration, a zoom position, or a design of a designs.json.
    """
    kind = Path(path).suffix.lower()
    if kind not in MAX_MB:
        raise FileError(f"{path} is not a lens file: its name must end in {', '.join(MAX_MB)}.")
    catalog = load_catalog(catalogs)
    try:
        return _read(path, kind, catalog, configuration)
    except LenswrightError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from None
    except ArithmeticError:
        raise FileError(f"{path} has values too large or small to compute with.") from None


def write_lens(lens: Lens, path: PathLike, *, overwrite: bool = False) -> list[str]:
    """Write a .zmx, .seq or .json file. Returns a note on each thing that it cannot hold."""
    match Path(path).suffix.lower():
        case ".zmx":
            text, losses = zmx_text(lens), zmx_losses(lens)
        case ".seq":
            from lenswright.formats.seq_writer import seq_losses, seq_text

            text, losses = seq_text(lens), seq_losses(lens)
        case ".json":
            text, losses = json.dumps(lens_to_dict(lens), indent=1) + "\n", []
        case _:
            raise FileError(f"Cannot write {path}: its name must end in .zmx, .seq or .json.")
    write_file(path, text, overwrite=overwrite)
    return losses


def load_catalog(paths: Iterable[PathLike] = ()) -> Catalog:
    """The bundled glass, with these AGF files before it. An unchanged file is read only once."""
    stamps = []
    for path in [paths] if isinstance(paths, str | Path) else paths:
        try:
            status = Path(path).stat()
        except OSError as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from None
        stamps.append((Path(path).absolute(), status.st_mtime_ns, status.st_size))
    return _catalog(tuple(stamps)) if stamps else bundled()


@lru_cache(maxsize=4)
def _catalog(stamps: tuple[tuple[Path, int, int], ...]) -> Catalog:
    return bundled().with_glasses(glass for path, _, _ in stamps for glass in read_agf(path))


def _read(path: PathLike, kind: str, catalog: Catalog, configuration: int | None) -> Lens:
    if kind in (".csv", ".tsv", ".txt"):
        from lenswright.formats.lens_table import table_draft
        from lenswright.formats.tables import read_table

        chosen_configuration(configuration, 1, 1, [])
        return finish(table_draft(read_table(path, max_mb=MAX_MB[kind])), catalog)
    text = read_text(path, max_mb=MAX_MB[kind]).removeprefix("\ufeff")
    if kind == ".json":
        return _json_lens(text, configuration)
    if kind == ".seq":
        from lenswright.formats.seq_reader import seq_draft

        return finish(seq_draft(text, configuration), catalog)
    return finish(zmx_draft(text, configuration), catalog)


def _json_lens(text: str, configuration: int | None) -> Lens:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(f"It is not valid JSON: {error}.") from None
    if not (isinstance(data, dict) and data.get("format") == DESIGNS_FORMAT):
        chosen_configuration(configuration, 1, 1, [])
        return lens_from_dict(data)
    check_format(data, DESIGNS_FORMAT, DESIGNS_VERSION)
    designs, notes = data.get("designs"), list[str]()
    if not (isinstance(designs, list) and designs and all(isinstance(d, dict) for d in designs)):
        raise FileError("It has no list of designs.")
    chosen = chosen_configuration(configuration, len(designs), 1, notes)
    return lens_from_dict(designs[chosen - 1].get("lens")).with_notes(*notes)
