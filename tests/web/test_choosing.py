from itertools import combinations
from types import SimpleNamespace

import numpy as np
from pytest import approx

from lenswright.report.choosing import paired_charts, trade_off


def designs(*pairs):
    return [SimpleNamespace(working_distance=far, glass_cost=cost) for far, cost in pairs]


def test_the_line_joins_the_designs_that_none_beats():
    # A long working distance is good and a high cost bad, so (20, 3) beats (15, 4).
    shown = designs((10, 2), (15, 4), (20, 3), (30, 9), (40, None))
    chart, places = trade_off(shown, "working_distance", "glass_cost")
    panel = chart.rows[0][0]
    assert (list(panel.marks[0].x), list(panel.marks[0].y)) == ([10, 20, 30], [2, 3, 9])
    assert panel.x.low + places[2][0] * (panel.x.high - panel.x.low) == approx(20)
    assert panel.y.low + places[2][1] * (panel.y.high - panel.y.low) == approx(3)
    assert places[4] is None


def test_markers_of_equal_designs_do_not_hide_each_other():
    chart, places = trade_off(designs(*[(10, 2)] * 8), "working_distance", "glass_cost")
    pixels = np.array(places)[:, :2] * [chart.width, chart.height]
    assert min(np.hypot(*(a - b)) for a, b in combinations(pixels, 2)) >= 20
    assert [place.aside for place in places] == [False] + [True] * 7


def test_no_design_has_the_figure():
    assert trade_off(designs((10, None)), "working_distance", "glass_cost")[1] == [None]


def test_a_pair_shares_its_scales(doublet):
    for first, second in paired_charts([doublet, doublet.with_thickness(3, 99)]).values():
        assert (first.width, first.height) == (second.width, second.height)
        for axis in "xy":
            one, other = (getattr(chart.rows[0][0], axis) for chart in (first, second))
            assert one.high - one.low == approx(other.high - other.low)
