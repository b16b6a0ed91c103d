"""Frames from files or arrays, and work on many of them at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from lenswright.errors import FileError, LenswrightError
from lenswright.files import PathLike, read_bytes
from lenswright.formats.images import MAX_FILE_MB, Image, as_image, decode_planes, read_image
from lenswright.pools import open_pool

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class SentFile:
    """A frame's file for another machine, which also does the decoding: the dearer part."""

    name: str
    content: bytes | FileError

    def image(self) -> Image:
        if isinstance(self.content, FileError):
            raise self.content
        return as_image(decode_planes(self.content, self.name))


Frame: TypeAlias = PathLike | Image | SentFile


def load_frame(frame: Frame) -> Image:
    """A frame from its file, or from an array."""
    if isinstance(frame, SentFile):
        return frame.image()
    return read_image(frame) if isinstance(frame, str | os.PathLike) else as_image(frame)


def portable(frame: Frame) -> Frame:
    """The frame in a form that needs none of this machine's files."""
    if not isinstance(frame, str | os.PathLike):
        return frame
    try:
        return SentFile(str(frame), read_bytes(frame, max_mb=MAX_FILE_MB))
    except FileError as error:
        return SentFile(str(frame), error)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], scheduler: str | None = None
) -> Iterator[Result | LenswrightError]:
    """Results in order, in level memory. An item that fails yields its error."""
    with open_pool(scheduler=scheduler) as pool:
        yield from pool.stream(_attempt, work, items)


def _attempt(work: Callable[[Item], Result], item: Item) -> Result | LenswrightError:
    try:
        return work(item)
    except LenswrightError as error:
        return type(error)(*error.args)  # without the traceback, which holds the frame
