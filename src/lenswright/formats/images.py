"""Camera frames: PNG, TIFF, BMP, JPEG, PGM and FITS, read as one grey plane, top row first."""

import io
import warnings
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image as Pillow
from PIL import UnidentifiedImageError

from lenswright.errors import FileError, InputError
from lenswright.files import PathLike, read_bytes, write_file

# uint8, uint16 or float32, shaped (row, column).
Image: TypeAlias = NDArray[Any]

MAX_MEGAPIXELS = 80
MAX_FILE_MB = 700
SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm", ".fits", ".fit", ".fts"}
)
_FORMATS = ["PNG", "TIFF", "BMP", "JPEG", "PPM"]
_SIGNATURES = (b"\x89PNG", b"II*", b"MM\0*", b"II+", b"MM\0+", b"BM", b"\xff\xd8", b"SIMPLE")

# Our own messages say what is wrong with a file.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")


def read_image(path: PathLike) -> Image:
    """The frame in a file, as one grey plane."""
    return as_image(read_planes(path))


def read_planes(path: PathLike) -> Image:
    """The frame in a file, shaped (colour, row, column)."""
    return decode_planes(read_bytes(path, max_mb=MAX_FILE_MB), path)


def decode_planes(content: bytes, path: PathLike) -> Image:
    """The same from the file's content, which tells the format. `path` is for messages."""
    try:
        pixels = _fits(content, path) if content.startswith(b"SIMPLE") else _raster(content, path)
    except (OSError, ValueError, TypeError, SyntaxError, KeyError, cv2.error) as error:
        if getattr(error, "code", None) == cv2.Error.StsNoMem:
            raise MemoryError from None
        pixels = None
    if pixels is not None:
        try:
            return as_planes(pixels)
        except InputError as error:
            raise FileError(f"{path}: {error}") from None
    if not content or content.startswith(_SIGNATURES):
        raise FileError(f"{path} is truncated or damaged. Copy or capture the frame again.")
    raise FileError(f"{path} is not an image that we read. Save it as PNG, TIFF, BMP or FITS.")


def as_image(pixels: ArrayLike) -> Image:
    """An array as one grey plane."""
    planes = as_planes(pixels)
    return np.ascontiguousarray(planes[brightest_plane(planes)])


def as_planes(pixels: ArrayLike) -> Image:
    """An array as (colour, row, column), without its alpha channel."""
    planes = np.squeeze(np.asarray(pixels))
    if planes.ndim == 2:
        planes = planes[None]
    elif planes.ndim == 3 and planes.shape[2] <= 4:
        planes = np.moveaxis(planes, 2, 0)
    if planes.ndim != 3 or len(planes) > 4 or planes.dtype.kind not in "buif" or not planes.size:
        raise InputError(f"A frame is one grey or colour image, not an array of {planes.shape}.")
    planes = planes[:3] if len(planes) > 2 else planes[:1]
    if planes.dtype not in (np.uint8, np.uint16):
        planes = planes.astype(np.float32)
        if not (finite := np.isfinite(planes)).all():
            planes[~finite] = np.median(planes[finite]) if finite.any() else 0
    return np.ascontiguousarray(planes)


def brightest_plane(planes: Image) -> int:
    """The colour with the most contrast. A mean would hide that one of them is saturated."""
    if len(planes) == 1:
        return 0
    contrast = planes[:, ::7, ::7].std(axis=(1, 2))
    contrast[1] *= 1.25  # green, when the light is white
    return int(contrast.argmax())


def image_files(folder: PathLike) -> list[Path]:
    """The images that lie directly in a folder, sorted by name."""
    try:
        files = sorted(Path(folder).iterdir())
    except OSError as error:
        raise FileError(f"Cannot read {folder}: {error.strerror}.") from error
    return [f for f in files if f.suffix.lower() in SUFFIXES and not f.name.startswith(".")]


def write_png(path: PathLike, image: Image, *, overwrite: bool = False) -> None:
    """Write an 8- or 16-bit grey frame."""
    write_file(path, cv2.imencode(".png", image)[1].tobytes(), overwrite=overwrite)


def check_size(pixels: float, path: PathLike) -> None:
    """Refuse a frame that is too large, before it is decoded."""
    if pixels > MAX_MEGAPIXELS * 1e6:
        raise FileError(f"{path} is larger than the limit of {MAX_MEGAPIXELS} megapixels.")


def _raster(content: bytes, path: PathLike) -> Any:
    # Pillow reads the header alone; OpenCV keeps all 16 bits of a colour frame.
    try:
        header = Pillow.open(io.BytesIO(content), formats=_FORMATS)
        check_size(header.width * header.height, path)
        if getattr(header, "is_animated", False):
            raise FileError(f"{path} holds several frames. Save each in its own file.")
        if header.format == "JPEG":  # OpenCV would fill in what a truncated file lacks
            return np.asarray(header)
        if header.format == "PNG":  # libpng would print its own complaint
            header.verify()
    except Pillow.DecompressionBombError:
        check_size(np.inf, path)
    except UnidentifiedImageError:
        if not content.startswith((b"II", b"MM")):  # Pillow lacks some kinds of TIFF
            return None
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)


def _fits(content: bytes, path: PathLike) -> Any:
    from astropy.io import fits

    with warnings.catch_warnings(action="ignore"), fits.open(io.BytesIO(content)) as units:
        for unit in units:
            if unit.is_image and unit.shape:
                check_size(np.prod(unit.shape, dtype=float), path)
                bottom_up = str(unit.header.get("ROWORDER")).upper() == "BOTTOM-UP"
                return np.array(unit.data[..., ::-1, :] if bottom_up else unit.data)
    return None
