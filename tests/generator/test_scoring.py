from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from random_lenses import GLASS, SEQUENCES, TOKENS, decoded, random_outputs

from lenswright.analysis.spot import spot
from lenswright.generator.glass_models import FOUR_LINES_NM, as_glass
from lenswright.generator.scoring import RayPattern, edge_thickness, is_sound, trace_batch
from lenswright.generator.variables import encode
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace_rays

DENSE = RayPattern.rings([0, 0.7, 1], [2, 1, 1], [[8] * 6] * 3)


def as_lens(lenses, k):
    return lenses.lens(k, [as_glass(n) for n in lenses.index[k]], FOUR_LINES_NM, 1.0)


@pytest.mark.parametrize("seed", range(3))
def test_solves_agree_with_the_paraxial_trace_of_the_lens(seed):
    lenses = decoded(random_outputs(seed))
    for k, sequence in enumerate(SEQUENCES):
        lens = as_lens(lenses, k)
        paraxial = first_order(lens)
        assert (lens.elements, len(lens.surfaces)) == (sequence.elements, sequence.surfaces)
        assert paraxial.efl == approx(1)
        assert paraxial.image_distance == approx(lenses.back_distance[k])
        assert paraxial.entrance_pupil_position == approx(lenses.pupil_position[k])


def test_the_colour_solve_gives_the_axial_colour_asked_for():
    outputs = random_outputs(0)
    outputs[0, 2, SEQUENCES[2].surfaces - 1, 1] = 1.0  # 0.002 focal lengths from g to C
    lens = as_lens(decoded(outputs), 2)
    red, violet = (first_order(lens, FOUR_LINES_NM[i]).back_focal_distance for i in (1, 3))
    assert red - violet == approx(0.002, abs=3e-4)  # the solve is to first order in dispersion


def test_encoding_reverses_decoding():
    lenses = decoded(random_outputs(1))
    again = decoded(encode(lenses, TOKENS, GLASS)[0][None])
    for name in ("curvature", "thickness", "index"):
        assert getattr(again, name) == approx(getattr(lenses, name), abs=1e-6)


def test_spots_and_heights_agree_with_the_analysis_of_the_lens():
    lenses = decoded(random_outputs(2))
    lenses = replace(lenses, index=lenses.index[..., :1])
    traced = trace_batch(lenses, DENSE)
    for k, sequence in enumerate(SEQUENCES):
        lens, last = as_lens(decoded(random_outputs(2)), k), sequence.surfaces
        lens = lens.with_wavelengths(FOUR_LINES_NM[:1])
        rim = trace_rays(lens, 0.0, 1.0, fields=[6.0], hits=True).hits.y[1 : last + 1, 0, 0, 0]
        assert traced.heights[k, :last, 1] == approx(rim, abs=1e-9)
        back = lenses.back_distance[k] + traced.defocus[k]
        spots = [spot(lens.with_thickness(last, back + d)).rms_um / 1000 for d in (0, 1e-4, -1e-4)]
        assert traced.spot_by_field[k] == approx(spots[0], rel=1e-4)
        assert np.argmin(np.dot(spots, [2, 1, 1])) == 0


def test_edges_follow_the_sag_of_a_sphere():
    lenses = decoded(random_outputs(0))[[3]]
    lenses = replace(lenses, curvature=0 * lenses.curvature)
    lenses.curvature[0, 1:3] = 2.0, -2.0
    edge = edge_thickness(lenses, np.full(lenses.curvature.shape, 0.3))
    assert edge[0, 1] == approx(lenses.thickness[0, 1] - 2 * 0.1)  # a 3-4-5 triangle


def test_a_lens_that_loses_rays_is_unsound_and_its_figures_stay_finite():
    lenses = decoded(random_outputs(3, spread=1.0), pupil=1.0, field_deg=45)
    traced = trace_batch(lenses, DENSE)
    failed = traced.passed < 1
    assert failed.sum() >= 4
    assert (traced.steepness[failed] > 0).all()
    assert not is_sound(lenses, traced)[failed].any()
    assert all(np.isfinite(value).all() for value in vars(traced).values())
