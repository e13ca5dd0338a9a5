"""One search: rank the clips, look again at the likeliest, and give a verdict."""

from itertools import islice

from rose_ros.features.dino.verifier import Looker
from rose_ros.features.protocol import Query
from rose_ros.limits import MAX_PICTURES
from rose_ros.memory import Memory
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import Answer, Match, Scope
from rose_ros.search.candidate import Candidate
from rose_ros.search.inquiry import Inquiry
from rose_ros.search.ranking import Ranked, Ranker

POOL = 40  # clips that the second stage may reorder
NEAR_ERROR = 0.1  # `latest` checks the clips whose error is within this of a confirmed clip's


class Searcher:
    def __init__(self, memory: Memory, pipeline: Pipeline) -> None:
        self.memory, self.pipeline = memory, pipeline
        self.ranker = Ranker(memory, pipeline.model)

    def search(self, query: Query, scope: Scope, top_k: int, latest: bool, min_confidence: float) -> Answer:
        known: dict[str, Candidate] = {}

        def candidate(ranked: Ranked) -> Candidate:
            return known.setdefault(ranked.clip.id, Candidate(ranked, self.memory, self.pipeline.model, query, scope))

        order, note = list(map(candidate, self.ranker.rank(query, scope, max(top_k, POOL)))), ""
        looker = Looker.of(self.pipeline.front_end, query)
        inquiry = Inquiry(looker, min_confidence) if looker else None
        if inquiry:
            order[:POOL] = inquiry.reorder(order[:POOL], self.pipeline.model)
            if latest and (seen := list(filter(inquiry.saw, order))):
                recent = self.ranker.newest(query, scope, POOL, max(one.error for one in seen) + NEAR_ERROR)
                if not inquiry.find_latest(seen, list(map(candidate, recent)), more=len(recent) == POOL):
                    note = "; some later clips were not checked, so narrow the time to be sure of the latest"
                seen = sorted(filter(inquiry.saw, known.values()), key=lambda one: -one.last_seen)
                order = seen + [one for one in order if not inquiry.saw(one)]

        def match(rank: int, one: Candidate) -> Match:
            verdict = (inquiry.confidence(one), inquiry.saw(one)) if inquiry else (0.0, False)
            return Match(one.clip, one.error, *verdict, one.look is not None, one.sighting(rank < MAX_PICTURES))

        matches = [match(*one) for one in enumerate(islice((one for one in order if one.spot), top_k))]
        message = _verdict(matches, bool(inquiry)) + note
        return Answer(any(one.seen for one in matches), message, matches, self.memory.searched(scope))


def _verdict(matches: list[Match], can_look: bool) -> str:
    if not matches:
        return "no clip is within the given time, camera or place"
    if count := sum(match.seen for match in matches):
        return f"seen in {count} clip{'s' * (count > 1)}"
    if any(match.checked for match in matches):
        return "not seen"
    cause = "these clips have no pictures for a second look" if can_look else "the paper preset takes no second look"
    return f"no verdict, only a ranking: {cause}"
