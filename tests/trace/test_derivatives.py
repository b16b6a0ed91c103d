"""Per-ray derivatives against central differences."""

import numpy as np
import pytest
from pytest import approx

from lenswright.compiled import lean_kernel
from lenswright.trace.bundle import aim, propagate
from lenswright.trace.derivatives import (
    NO_HEIGHTS,
    differentiate,
    differentiate_aim,
    follow_aim,
    seed_position,
)
from lenswright.trace.layout import (
    ADJOINT,
    BUNDLE,
    CURVATURE,
    HIT,
    KINDS,
    LANES,
    RATIO,
    SLOPES,
    SURFACE,
    THICKNESS,
    zeros,
)

IMAGE, STOP = 7, 4


@lean_kernel
def aimed_trace(surfaces, index, bundle, path, radius_slopes, adjoints, launch_slopes, slopes):
    aim(surfaces, index, bundle, path, STOP, 0.0, 1e-14, 30)
    propagate(surfaces, index, path, STOP, IMAGE)
    differentiate_aim(
        surfaces, index, bundle, path, STOP, True, radius_slopes, adjoints, launch_slopes
    )
    seed_position(adjoints[0], 1.0, 0.0)
    seed_position(adjoints[1], 0.0, 1.0)
    differentiate(surfaces, index, bundle, path, IMAGE, 2, NO_HEIGHTS, adjoints, slopes)
    for axis in range(2):
        follow_aim(surfaces, bundle, STOP, adjoints[axis], launch_slopes, slopes[axis])


def image_and_slopes(curvature, thickness, index, pupil, angle):
    surfaces, bundle, path = zeros(IMAGE + 1, SURFACE), zeros(1, BUNDLE)[0], zeros(IMAGE + 1, HIT)
    surfaces.curvature[1:IMAGE], surfaces.thickness[1:IMAGE] = curvature, thickness
    bundle.sin, bundle.cos, bundle.u_x, bundle.v_y = np.sin(angle), np.cos(angle), 1, 1
    bundle.pupil_x, bundle.pupil_y = pupil
    bundle.u, bundle.v = 4 * pupil
    launch_slopes, slopes = zeros((2, 2, IMAGE + 2), SLOPES)
    scrap = np.zeros((IMAGE, KINDS)), zeros(2, ADJOINT)
    aimed_trace(surfaces, np.r_[1, index, 1], bundle, path, *scrap, launch_slopes, slopes)
    return np.array([path.x[IMAGE], path.y[IMAGE]]), slopes.by


@pytest.mark.parametrize("seed", range(4))
def test_derivatives_of_aimed_skew_rays_match_differences(seed):
    random = np.random.default_rng(seed)
    lens = [random.uniform(-0.03, 0.03, 6), random.uniform(1, 5, 6), random.uniform(1, 1.9, 6)]
    pupil, angle = random.uniform(-0.7, 0.7, (2, LANES)), random.uniform(0, 0.4, LANES)
    pupil[:, 0], angle[0] = (0, 1), 0  # the marginal ray, which sizes the stop
    _, by = image_and_slopes(*lens, pupil, angle)
    for s in range(1, IMAGE):
        by_index = (by[:, s + 1, RATIO] - by[:, s, RATIO]) / lens[2][s - 1]
        for kind, exact in enumerate([by[:, s, CURVATURE], by[:, s, THICKNESS], by_index]):
            sides = []
            for step in (1e-6, -1e-6):
                moved = [values.copy() for values in lens]
                moved[kind][s - 1] += step
                sides.append(image_and_slopes(*moved, pupil, angle)[0])
            assert exact == approx((sides[0] - sides[1]) / 2e-6, rel=1e-5, abs=1e-6)
