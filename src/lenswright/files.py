"""Bounded reads and atomic writes."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from lenswright.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]

# In order of preference. The detector's own ranking misreads short files of mostly numbers.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252", "latin_1", "utf_16_le"]


def read_bytes(path: PathLike, *, max_mb: float) -> bytes:
    """The file's content, refused if it is larger than `max_mb` megabytes."""
    limit = int(max_mb * 1e6)
    try:
        with Path(path).open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limit:
        raise FileError(f"{path} is larger than the limit of {max_mb:g} MB for this kind of file.")
    return content


def read_text(path: PathLike, *, max_mb: float) -> str:
    """The file's text, whichever Unicode or Western encoding it was saved in."""
    from charset_normalizer import from_bytes

    content = read_bytes(path, max_mb=max_mb)
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    if not matches:
        raise FileError(f"{path} is not a text file. Save it as UTF-8.")
    return str(min(matches, key=lambda one: ("\0" in str(one), _ENCODINGS.index(one.encoding))))


def refuse_existing(path: PathLike) -> None:
    """Raise if writing to `path` would replace something."""
    if os.path.lexists(path):
        raise FileError(f"{path} exists already. Choose another name, or pass --overwrite.")


@contextmanager
def writing(path: PathLike, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Open a draft that becomes `path` only once it is whole. Its folder is made if need be."""
    target = Path(path)
    if not overwrite:
        refuse_existing(target)
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error


def write_file(path: PathLike, content: str | bytes, *, overwrite: bool = False) -> None:
    """Write the whole file or none of it. Text is UTF-8."""
    with writing(path, overwrite=overwrite) as file:
        file.write(content.encode() if isinstance(content, str) else content)
