import numpy as np
from pytest import approx

from lenswright.formats.forbes import mild_terms, strong_terms

R = np.linspace(0, 10, 9)
X = (R / 10) ** 2


def sag(terms):
    return sum(term * R**power for power, term in terms.items())


def test_qcon_matches_forbess_listed_polynomials():  # Opt. Express 15, 5218 (2007)
    listed = 0.3 - 0.2 * -(5 - 6 * X) + 0.1 * (15 - 14 * X * (3 - 2 * X))
    assert sag(strong_terms([0.3, -0.2, 0.1], 10)) == approx(X**2 * listed, abs=1e-12)


def test_qbfs_matches_forbess_listed_polynomials():
    listed = (
        0.3 - 0.2 * (13 - 16 * X) / 19**0.5 + 0.1 * (2 / 95) ** 0.5 * (29 - 4 * X * (25 - 19 * X))
    )
    expected = X * (1 - X) * listed / np.sqrt(1 - (0.05 * R) ** 2)
    assert sag(mild_terms([0.3, -0.2, 0.1], 10, 0.05, 0)) == approx(expected, abs=1e-7)
