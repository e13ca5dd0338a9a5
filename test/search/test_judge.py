from hypothesis import given
from hypothesis import strategies as st

from rose_ros.search.judge import Observation, judge

OBSERVATIONS = st.lists(st.builds(Observation, st.integers(0, 3), st.floats(-9, 9), st.booleans()))
BARS = st.floats(0.01, 0.99)


@given(OBSERVATIONS, BARS, st.booleans())
def test_seen_is_exactly_a_confidence_at_the_bar_or_over(observations, bar, complete):
    judgement = judge(observations, bar, complete)
    assert judgement.seen == (judgement.confidence >= bar)
    assert judgement.seen or judgement.verdict == ("not_seen" if complete else "unknown")


@given(OBSERVATIONS, OBSERVATIONS, BARS)
def test_further_observations_never_lower_the_confidence(first, further, bar):
    assert judge(first + further, bar).confidence >= judge(first, bar).confidence - 1e-12


def test_nothing_is_seen_without_the_whole_second_look():
    assert not judge([Observation(0, 9, False)], 0.7).seen


def test_two_keyframes_pool_their_odds_but_two_spots_of_one_keyframe_do_not():
    def near_misses(*keyframes):
        return judge([Observation(keyframe, 0.6, True) for keyframe in keyframes], 0.7)

    assert near_misses(0, 1).seen and not near_misses(0, 0).seen
    assert near_misses(0, 1, 2, 3) == near_misses(0, 1)  # a look-alike that stays in view gains no more
