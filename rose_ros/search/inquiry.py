"""The second stage of a search: which clips get a second look, within a fixed budget, and what follows from it."""

import math
from collections.abc import Iterable

import numpy as np

from rose_ros.features.dino import calibration as odds
from rose_ros.features.dino.front_end import group_parts
from rose_ros.features.dino.verifier import Look, Looker
from rose_ros.models.protocol import ClipModel
from rose_ros.search.candidate import Candidate

# In patches through the network; a keyframe takes about 520.
FIRST_BUDGET, BUDGET, LATEST_BUDGET, KEYFRAMES_BUDGET = 1_200, 2_300, 8_000, 1_500
# For the order alone: the log odds that a unit of error is worth, and those of a clip that nobody looked at.
ERROR_WEIGHT, UNCHECKED_ODDS = 90.0, -6.0
FAINTER = 0.15  # a spot that scores this much under its clip's best may still be the object, seen less well


class Inquiry:
    def __init__(self, looker: Looker, min_confidence: float) -> None:
        self._looker, self._min_confidence = looker, min_confidence
        self._best = -math.inf  # log odds

    def confidence(self, candidate: Candidate) -> float:
        if candidate.look:
            return odds.confidence(candidate.look.odds)
        score = np.array([candidate.spot.score if candidate.spot else 0], np.float32)
        return odds.confidence(float(odds.weigh(odds.UNCHECKED, score)))

    def saw(self, candidate: Candidate) -> bool:
        return candidate.look is not None and self._confirms(candidate.look)

    def reorder(self, pool: list[Candidate], model: ClipModel) -> list[Candidate]:
        """Clips by error -> those in which the object was seen and then the rest, each by all that is known."""
        self._check(pool, FIRST_BUDGET)
        first = _best_look(pool)
        errors = _with_echo(pool, model, first)
        self._check(sorted(pool, key=errors.__getitem__), BUDGET)
        if best := _best_look(pool):
            self._best = best.odds
            errors = errors if best is first else _with_echo(pool, model, best)

        def merit(one: Candidate) -> tuple[bool, float]:
            return self.saw(one), (one.look.odds if one.look else UNCHECKED_ODDS) - ERROR_WEIGHT * errors[one]

        return sorted(pool, key=merit, reverse=True)

    def find_latest(self, seen: list[Candidate], recent: list[Candidate], more: bool) -> bool:
        """Checks `recent`, newest first, back to the last sighting. False if the budget or a cut list ended first."""
        newest = max(seen, key=lambda one: one.last_seen)
        self._move_to_last_keyframe(newest)
        for candidate in recent:
            if candidate.clip.held_until <= newest.last_seen:
                return True
            if self._looker.spent >= LATEST_BUDGET:
                return False
            if candidate is not newest:
                self._check([candidate], LATEST_BUDGET)
                if self.saw(candidate):
                    self._move_to_last_keyframe(candidate)
                    newest = max(newest, candidate, key=lambda one: one.last_seen)
        return not more or newest in recent

    def _confirms(self, look: Look) -> bool:
        return odds.is_seen(look.odds, self._best, self._min_confidence)

    def _check(self, candidates: Iterable[Candidate], budget: int) -> None:
        for one in candidates:
            if self._looker.spent >= budget:
                return
            if one.look is None and one.spot and (image := one.image(one.spot)) is not None:
                one.look = self._looker.look(image, one.spot)

    def _move_to_last_keyframe(self, candidate: Candidate) -> None:
        budget = self._looker.spent + KEYFRAMES_BUDGET
        for spot in candidate.later_spots(FAINTER):
            if self._looker.spent >= budget or (image := candidate.image(spot)) is None:
                return
            if self._confirms(look := self._looker.look(image, spot)):
                candidate.spot, candidate.look = spot, look
                return


def _best_look(pool: list[Candidate]) -> Look | None:
    return max((one.look for one in pool if one.look), key=lambda look: look.odds, default=None)


def _with_echo(pool: list[Candidate], model: ClipModel, find: Look | None) -> dict[Candidate, float]:
    """Each clip's error, mixed with its error on `find`, which shows the object through the robot's own camera.

    This steers the order and the remaining looks, never a verdict.
    """
    errors = np.array([one.error for one in pool])
    if find:
        parts, weights = group_parts([(find.rows, find.mask)])
        trust = odds.confidence(find.odds + 2)  # even a doubtful find is usually of the right kind
        errors = (errors + trust * (model.errors([one.arrays for one in pool], parts) @ weights)) / (1 + trust)
    return dict(zip(pool, errors.tolist(), strict=True))
