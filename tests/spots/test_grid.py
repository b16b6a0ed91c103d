import cv2
import numpy as np
import pytest

from lenswright.errors import MeasurementError
from lenswright.formats.images import read_image
from lenswright.spots.grid import find_grid


def gaussian_spots(pitch, angle_deg, roll_deg, size):
    angles = np.radians([roll_deg, roll_deg + angle_deg])
    basis = pitch * np.column_stack([np.cos(angles), np.sin(angles)])
    reach = int(size / pitch)
    centres = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1).T @ basis
    centres = centres[np.hypot(*centres.T) < 0.45 * size] + size / 2 + 0.3
    x, y = (np.exp(-(((np.arange(size) - c[:, None]) / (0.2 * pitch)) ** 2)) for c in centres.T)
    return (y.T @ x).astype(np.float32), centres


@pytest.mark.parametrize("angle_deg", [90, 60])
@pytest.mark.parametrize(
    ("pitch", "roll_deg", "size"), [(7.3, 44, 850), (23, 12, 400), (70, 0, 500)]
)
def test_every_spot_is_found_and_indexed(pitch, angle_deg, roll_deg, size):
    image, centres = gaussian_spots(pitch, angle_deg, roll_deg, size)
    grid = find_grid(image + np.linspace(0, 0.2, size, dtype=np.float32))
    assert len(grid.positions) == len(centres)
    assert grid.hexagonal == (angle_deg == 60)
    assert grid.pitch_px == pytest.approx(pitch, rel=2e-4)
    assert np.abs(grid.origin + grid.indices @ grid.basis - grid.positions).max() < 0.06
    np.testing.assert_allclose(grid.positions.mean(axis=0), centres.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("blur", [0.1, 2, 6, 15])
def test_noise_is_not_a_grid(blur):
    noise = np.random.default_rng(3).normal(size=(400, 400)).astype(np.float32)
    with pytest.raises(MeasurementError, match="no regular grid"):
        find_grid(cv2.GaussianBlur(noise, (0, 0), blur))


# Spacings from each frame's Fourier peak, as NOTES.txt beside the frames gives them.
@pytest.mark.parametrize(
    ("name", "pitch"),
    [
        ("mmtwfs/f5_hecto_ref.fits", 29.736),
        ("mmtwfs/auto_wfs_0037_ave.fits", 30.384),
        ("mmtwfs/f9_ref.fits", 31.524),
        ("mmtwfs/TREX_p500_0000.fits", 29.051),
        ("mmtwfs/f9_new_ref.fits", 39.035),
        ("mmtwfs/test_newf9.fits", 37.137),
        ("mmtwfs/mmirs_camera2_ref.fits", 22.638),
        ("mmtwfs/mmirs_wfs_0150.fits", 22.079),
        ("mmtwfs/LED2sec_22.fits", 19.998),
        ("mmtwfs/1195.star.p2m18.fits", 22.49),
        ("sasaki_sh/mainImage.png", 25.616),
    ],
)
def test_real_frames(shared, name, pitch):
    grid = find_grid(read_image(shared / "hartmann/real" / name))
    assert grid.pitch_px == pytest.approx(pitch, rel=0.005)
    assert len(grid.positions) > 130


def test_a_real_pupil_without_spots_is_refused(shared):
    with pytest.raises(MeasurementError, match="no regular grid"):
        find_grid(read_image(shared / "hartmann/real/mmtwfs/mmirs_blank.fits"))
