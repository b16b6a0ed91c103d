import cv2
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from lenswright.errors import FileError
from lenswright.formats.images import read_image

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")

GREY = np.random.default_rng(0).integers(0, 256, (60, 90), dtype=np.uint8)
DEEP = GREY.astype(np.uint16) * 16


def green(plane):
    return np.dstack([plane // 9, plane, plane // 7])


WRITERS = {
    "8.png": (GREY, lambda path: cv2.imwrite(path, GREY)),
    "16.png": (DEEP, lambda path: cv2.imwrite(path, DEEP)),
    "colour16.png": (DEEP, lambda path: cv2.imwrite(path, green(DEEP))),
    "alpha.png": (GREY, lambda path: Image.fromarray(GREY).convert("RGBA").save(path)),
    "palette.png": (GREY, lambda path: Image.fromarray(GREY).convert("P").save(path)),
    "grey.bmp": (GREY, lambda path: cv2.imwrite(path, GREY)),
    "colour.bmp": (GREY, lambda path: cv2.imwrite(path, green(GREY))),
    "lzw.tif": (DEEP, lambda path: cv2.imwrite(path, DEEP)),
    "big-endian.tif": (DEEP, lambda path: tifffile.imwrite(path, DEEP, byteorder=">")),
    "colour.tif": (DEEP, lambda path: tifffile.imwrite(path, green(DEEP))),
    "float.tif": (DEEP, lambda path: tifffile.imwrite(path, DEEP.astype(np.float64))),
    "16.fits": (DEEP, lambda path: fits.writeto(path, DEEP)),
    "colour.fits": (DEEP, lambda path: fits.writeto(path, np.moveaxis(green(DEEP), 2, 0))),
    "bottom-up.fits": (
        DEEP,
        lambda path: fits.writeto(path, DEEP[::-1], fits.Header([("ROWORDER", "BOTTOM-UP")])),
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_pixels_that_were_written(tmp_path, name):
    expected, write = WRITERS[name]
    write(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), expected)


@pytest.mark.parametrize("share", [0, 0.002, 0.6])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_named_as_such(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name][1](path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(FileError, match="truncated"):
        read_image(path)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    with pytest.raises(FileError, match="not an image"):
        read_image(tmp_path / "notes.png")
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([DEEP] * 5))
    with pytest.raises(FileError, match="several frames"):
        read_image(tmp_path / "stack.tif")
    Image.new("1", (9100, 9100)).save(tmp_path / "huge.png")
    with pytest.raises(FileError, match="megapixels"):
        read_image(tmp_path / "huge.png")
