"""Image stacks, a frame at a time: a multi-page TIFF, or a folder of frames."""

import logging
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile

from lenswright.errors import FileError, InputError
from lenswright.files import PathLike, writing
from lenswright.formats.images import Image, as_planes, check_size, image_files, read_planes

# Our own messages say what is wrong with a file.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def stack_frames(path: PathLike, *, max_frames: int) -> Iterator[Image]:
    """Each frame in turn, shaped (colour, row, column). All are of one size and depth."""
    frames = _folder(path) if Path(path).is_dir() else _pages(path)
    kind = None
    for number, frame in enumerate(frames, 1):
        kind = kind or (frame.shape, frame.dtype)
        if (frame.shape, frame.dtype) != kind:
            raise FileError(f"{path}: frame {number} differs from the first in size or bit depth.")
        if number > max_frames:
            raise FileError(f"{path} has more than the limit of {max_frames:,} frames.")
        yield frame
    if kind is None:
        raise FileError(f"{path} holds no frames.")


def write_stack(path: PathLike, frames: Iterable[Image], *, overwrite: bool = False) -> None:
    """Write grey frames as a multi-page TIFF."""
    with (
        writing(path, overwrite=overwrite) as file,
        tifffile.TiffWriter(file, bigtiff=True) as tiff,
    ):
        for frame in frames:
            tiff.write(frame, contiguous=True)


def _folder(path: PathLike) -> Iterator[Image]:
    """Frames in the order of the last number in their names, which must rise in equal steps."""
    files = image_files(path)
    # A dash is a minus sign only where a name also holds a z position, as in z-196 or z_-196.
    numbers = [re.findall(r"(?:(?:^|(?<=[z_= ]))-)?\d+(?:\.\d+)?", f.stem.lower()) for f in files]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    if len(files) > 1:
        if not varying or len(set(map(len, numbers))) > 1:
            raise FileError(
                f"{path} must hold the stack's frames only, numbered alike, as in frame-001.png."
            )
        keys = np.array(next((c for c in varying if len(set(c)) == len(c)), varying[-1]), float)
        if all(key.startswith("-") for key in varying[-1]):
            keys = np.abs(keys)  # z-001, z-002: a dash after all
        files, steps = [files[k] for k in np.argsort(keys)], np.diff(np.sort(keys))
        uneven = np.abs(steps - np.median(steps)) > 0.3 * np.median(steps)
        if (uneven | (steps == 0)).any():
            before, after = files[(uneven | (steps == 0)).argmax() :][:2]
            raise FileError(
                f"{path}: the numbering is uneven between {before.name} and {after.name}. Is a "
                "frame missing? Number the frames 1, 2, 3 and so on."
            )
    return map(read_planes, files)


def _ends_properly(tiff: Any) -> bool:
    """Whether the last page that can be found says that it is the last."""
    form, file = tiff.tiff, tiff.filehandle
    file.seek(tiff.pages[len(tiff.pages) - 1].offset)
    (tags,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    file.seek(tags * form.tagsize, 1)
    return bool(file.read(form.offsetsize) == bytes(form.offsetsize))


def _pages(path: PathLike) -> Iterator[Image]:
    damaged = FileError(f"{path} is truncated, or not a TIFF stack. Copy or save it again.")
    try:
        with tifffile.TiffFile(path) as tiff:
            first: Any = tiff.pages.first
            check_size(first.imagewidth * first.imagelength, path)
            # ImageJ gives a stack above 4 GB one page, with the other frames straight after it.
            stated = (tiff.imagej_metadata or {}).get("images", 1)
            if len(tiff.pages) == 1 and stated > 1 and first.is_contiguous:
                tiff.filehandle.seek(first.dataoffsets[0])
                for _ in range(stated):
                    pixels = tiff.filehandle.read_array(
                        tiff.byteorder + first.dtype.char, first.size
                    )
                    yield as_planes(pixels.reshape(first.shape))
                return
            if not _ends_properly(tiff):
                raise damaged
            for number, page in enumerate(tiff.pages):
                check_size(page.size / 4, path)
                if page.compression in tifffile.TIFF.DECOMPRESSORS:
                    yield as_planes(page.asarray())
                else:  # such as LZW, for which tifffile needs a further package
                    read = cv2.imreadmulti(str(path), number, 1, flags=cv2.IMREAD_UNCHANGED)
                    yield as_planes(read[1][0])
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, IndexError, KeyError, InputError, struct.error, zlib.error, cv2.error):
        raise damaged from None
