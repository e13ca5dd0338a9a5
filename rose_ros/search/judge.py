"""From observations to a verdict. Searches and watches share it, and it reads nothing but its arguments."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from rose_ros.records import Verdict

SUPPORT = 0.5  # what a second keyframe's odds count for, since views of one thing err together


@dataclass(frozen=True)
class Observation:
    """What is known of one spot in one keyframe."""

    keyframe: int
    odds: float  # log odds that it shows the object
    verified: bool  # it has had the whole second look, without which nothing is seen


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    confidence: float

    @property
    def seen(self) -> bool:
        return self.verdict == "seen"


def confidence(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def judge(observations: Iterable[Observation], min_confidence: float, complete: bool = True) -> Judgement:
    """Of one clip's observations, or a live keyframe's. `complete`: no likely spot was left without its second look.

    Another observation never lowers the confidence, and the confidence reaches `min_confidence` only when seen.
    """
    by_keyframe: dict[int, float] = {}
    unverified = -math.inf
    for one in observations:
        if one.verified:
            by_keyframe[one.keyframe] = max(one.odds, by_keyframe.get(one.keyframe, -math.inf))
        else:
            unverified = max(unverified, one.odds)
    odds, *others = sorted(by_keyframe.values(), reverse=True) or [-math.inf]
    if others:
        odds += math.log1p(SUPPORT * math.exp(others[0] - odds))
    if confidence(odds) >= min_confidence:
        return Judgement("seen", confidence(odds))
    doubtful = max(confidence(odds), min(confidence(unverified), 0.99 * min_confidence))
    return Judgement("not_seen" if complete else "unknown", doubtful)
