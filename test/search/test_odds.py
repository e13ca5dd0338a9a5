from hypothesis import given
from hypothesis import strategies as st

from rose_ros.features.dino.calibration import confidence, is_seen

ODDS = st.floats(-50, 50)
BARS = st.floats(0.01, 0.99)


@given(ODDS, BARS)
def test_the_best_place_is_seen_exactly_from_the_bar_up(odds, bar):
    assert is_seen(odds, odds, bar) == (confidence(odds) >= bar)


@given(st.lists(ODDS, min_size=3, max_size=3).map(sorted), BARS)
def test_a_likelier_place_is_seen_whenever_a_less_likely_one_is(three, bar):
    low, middle, best = three
    assert is_seen(low, best, bar) <= is_seen(middle, best, bar) <= is_seen(best, best, bar)


def test_a_runner_up_needs_more_than_the_bar_but_a_sure_one_is_seen():
    assert confidence(2) > 0.7 and not is_seen(2, 9, 0.7)
    assert is_seen(2.5, 9, 0.7)
