"""One search: rank the clips, look again at the likeliest, and give a verdict."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from rose_ros.features.dino import group_parts
from rose_ros.features.protocol import Query
from rose_ros.limits import MAX_PICTURES
from rose_ros.memory import Memory
from rose_ros.pipeline import Pipeline
from rose_ros.records import Answer, Match, Scope
from rose_ros.search import odds
from rose_ros.search.candidate import Candidate
from rose_ros.search.look import Looker
from rose_ros.search.ranking import Ranked, Ranker

POOL = 40  # clips that the second stage may reorder
FIRST_BUDGET, BUDGET, LATEST_BUDGET = 1_250, 2_600, 6_000  # patches through the network; a keyframe takes 520
ERROR_WEIGHT = 20.0  # log odds for a unit of error, in ranking only
UNCHECKED_ODDS = -4.0
ECHO_WEIGHT = 1.0
ECHO_SHIFT = 2.0
NEAR_ERROR = 0.1  # `latest` checks clips whose error is within this of a confirmed clip's


class Searcher:
    def __init__(self, memory: Memory, pipeline: Pipeline) -> None:
        self.memory, self.pipeline = memory, pipeline
        self.ranker = Ranker(memory, pipeline.model)

    def search(self, query: Query, scope: Scope, top_k: int, latest: bool, min_confidence: float) -> Answer:
        wrap = partial(Candidate, memory=self.memory, model=self.pipeline.model, query=query, scope=scope)
        candidates = [wrap(ranked) for ranked in self.ranker.rank(query, scope, max(top_k, POOL))]
        looker, note = Looker.of(self.pipeline.front_end, query), ""
        if looker and candidates:
            candidates[:POOL] = self._look_again(candidates[:POOL], looker, min_confidence)
            if latest and candidates[0].confidence >= min_confidence:
                candidates, note = self._newest_first(candidates, looker, wrap, query, scope, min_confidence)
        found = (one.match(min_confidence, bool(looker), n < MAX_PICTURES) for n, one in enumerate(candidates))
        matches = list(islice(filter(None, found), top_k))
        seen = any(match.seen for match in matches)
        return Answer(seen, _verdict(matches, bool(looker)) + note, matches, self.memory.searched(scope))

    def _look_again(self, pool: list[Candidate], looker: Looker, min_confidence: float) -> list[Candidate]:
        """The pool in its final order: what was seen, then the rest, each by all that is known."""
        errors = {candidate: candidate.error for candidate in pool}
        _check(pool, looker, FIRST_BUDGET)
        # The best find shows the object through the robot's own camera, so clips that reconstruct it move up.
        # That steers the order and the remaining looks, never a verdict.
        if (best := max(pool, key=lambda candidate: candidate.confidence)).look:
            parts, weights = group_parts([(best.look.crop, best.look.mask)])
            echoes = self.pipeline.model.errors([candidate.arrays for candidate in pool], parts) @ weights
            trust = ECHO_WEIGHT * odds.confidence(best.look.odds + ECHO_SHIFT)
            errors = {
                one: (one.error + trust * echo) / (1 + trust) for one, echo in zip(pool, echoes.tolist(), strict=True)
            }
        _check(sorted(pool, key=errors.__getitem__), looker, BUDGET)

        def merit(one: Candidate) -> tuple[bool, float]:
            return one.confidence >= min_confidence, (
                one.look.odds if one.look else UNCHECKED_ODDS
            ) - ERROR_WEIGHT * errors[one]

        return sorted(pool, key=merit, reverse=True)

    def _newest_first(
        self,
        candidates: list[Candidate],
        looker: Looker,
        wrap: Callable[[Ranked], Candidate],
        query: Query,
        scope: Scope,
        min_confidence: float,
    ) -> tuple[list[Candidate], str]:
        """The candidates with the seen ones by time, once newer clips and keyframes have been checked."""
        known = {candidate.clip.id: candidate for candidate in candidates}
        seen = [candidate for candidate in candidates if candidate.confidence >= min_confidence]
        below, note = max(candidate.error for candidate in seen) + NEAR_ERROR, ""
        newest = max(seen, key=lambda candidate: candidate.last_seen)
        for ranked in self.ranker.newest(query, scope, POOL, below):
            if ranked.clip.held_until <= newest.last_seen:
                break
            candidate = known.setdefault(ranked.clip.id, wrap(ranked))
            if looker.spent >= LATEST_BUDGET:
                note = "; some later clips were not checked, so narrow the time to be sure of the latest"
                break
            candidate.check(looker)
            if candidate.confidence >= min_confidence:
                candidate.move_to_latest(looker, min_confidence, looker.spent + BUDGET)
                newest = max(newest, candidate, key=lambda one: one.last_seen)
        newest.move_to_latest(looker, min_confidence, looker.spent + BUDGET)
        seen = [candidate for candidate in known.values() if candidate.confidence >= min_confidence]
        seen.sort(key=lambda candidate: -candidate.last_seen)
        return seen + [candidate for candidate in candidates if candidate not in seen], note


def _check(candidates: Iterable[Candidate], looker: Looker, budget: int) -> None:
    for candidate in candidates:
        if looker.spent >= budget:
            return
        candidate.check(looker)


def _verdict(matches: list[Match], can_look: bool) -> str:
    if not matches:
        return "no clip is within the given time, camera or place"
    if count := sum(match.seen for match in matches):
        return f"seen in {count} clip{'s' * (count > 1)}"
    if any(match.checked for match in matches):
        return "not seen"
    cause = "these clips have no pictures for a second look" if can_look else "the paper preset takes no second look"
    return f"no verdict, only a ranking: {cause}"
