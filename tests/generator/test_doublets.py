import numpy as np
import pytest
from pytest import approx

from lenswright.errors import InputError
from lenswright.generator.doublets import RAYS, DoubletNetwork
from lenswright.generator.scoring import is_sound, trace_batch
from lenswright.generator.selu import selu
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace_rays


@pytest.fixture(scope="module", params=["cemented", "air-spaced"])
def network(request):
    return DoubletNetwork.load(request.param)


def test_doublets_keep_their_bounds_and_trace(network):
    drawn = network.doublets.draw(np.random.default_rng(7), 10_000)
    lenses = network.infer(drawn)
    least, room = np.split(drawn[:, 2:], 2, axis=1)
    assert ((least <= lenses.thickness) & (lenses.thickness <= least + room)).all()
    assert is_sound(lenses, trace_batch(lenses, RAYS)).mean() >= 0.999


def test_a_doublet_is_an_achromat_of_the_focal_length_asked_for(network):
    lens = network.lens(efl=250, f_number=6, half_field_deg=1)
    assert (lens.efl, lens.elements, first_order(lens).f_number) == approx((250, 2, 6))
    red, blue = (first_order(lens, nm).back_focal_distance for nm in (656.3, 486.1))
    assert abs(red - blue) < 250 / 64 / 20  # a twentieth of a BK7 singlet's f/V


def test_the_spot_is_the_deviation_of_a_meridional_fan(network):
    middle = (network.doublets.low + network.doublets.high)[None] / 2
    lens = network.lens(1.0, 1 / middle[0, 0], np.degrees(middle[0, 1]))
    # The lens's model glass has slightly other partial dispersions than the paper's line.
    y = trace_rays(lens, 0.0, np.linspace(-1, 1, 17)).y
    assert trace_batch(network.infer(middle), RAYS).spot[0] == approx(
        y.std((1, 2)).mean(), rel=0.03
    )


def test_encoding_reverses_decoding(network):
    doublets, rng = network.doublets, np.random.default_rng(0)
    drawn, variables = doublets.draw(rng, 20), rng.normal(0, 0.1, (20, 2 * doublets.surfaces + 3))
    assert doublets.encode(doublets.decode(variables, drawn), drawn) == approx(variables)


def test_outside_the_domain_it_refuses(network):
    with pytest.raises(InputError, match="trained only for f/2"):
        network.lens(100, 1.2, 1)
    with pytest.raises(InputError, match="half fields"):
        network.lens(100, 5, 20)
    with pytest.raises(InputError, match="last for the image"):
        network.lens(100, 5, 1, min_thickness=[1, 1])


def test_selu_follows_its_definition():
    x = np.linspace(-40, 5, 9001, dtype=np.float32)
    expected = 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x))  # Klambauer et al.
    assert selu(x.copy()) == approx(expected, abs=1e-6)
