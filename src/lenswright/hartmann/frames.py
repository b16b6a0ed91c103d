"""Frames from files or arrays, and work on many of them at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

from lenswright.compiled import available_threads
from lenswright.errors import LenswrightError
from lenswright.files import PathLike
from lenswright.formats.images import Image, as_image, read_image

Frame: TypeAlias = PathLike | Image
Item = TypeVar("Item")
Result = TypeVar("Result")


def load_frame(frame: Frame) -> Image:
    """A frame from its file, or from an array."""
    return read_image(frame) if isinstance(frame, str | os.PathLike) else as_image(frame)


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result | LenswrightError]:
    """Results in order, with only a few items under way at once, so that memory stays level."""

    def attempt(item: Item) -> Result | LenswrightError:
        try:
            return work(item)
        except LenswrightError as error:
            return type(error)(*error.args)  # without the traceback, which holds the frame

    threads = available_threads()
    waiting: deque[Future[Result | LenswrightError]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(attempt, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
