"""One search: rank the clips, look again at their likeliest spots, and give a verdict."""

from dataclasses import replace
from itertools import islice

from rose_ros.errors import RoseError
from rose_ros.features.protocol import Query, Verifier
from rose_ros.limits import MAX_PICTURES
from rose_ros.memory import Memory
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import Answer, Match, Scope
from rose_ros.search.candidate import Candidate
from rose_ros.search.judge import overall
from rose_ros.search.ranking import Ranked, Ranker
from rose_ros.search.verifying import Lead, Verification

# Clips whose spots are worked out: at first; while nothing is seen; and then, if many spots were near-duplicates.
POOLS = 60, 200, 2_000
MANY_REPEATS = 20
# In patches through the network; a keyframe takes about 1,400.
BUDGET = 5_000
FURTHER_BUDGET = 6_000  # for each pool, while nothing is seen
LATEST_BUDGET = 6_000
NEAR_ERROR = 0.1  # `latest` checks the clips whose error is within this of a confirmed clip's

NO_FOOTAGE = "no footage is within the given time, camera or place"
NARROW = "narrow the time or place"
LATEST_NOTE = "some later footage was not checked, so narrow the time to be sure of the latest"


class Searcher:
    def __init__(self, memory: Memory, pipeline: Pipeline) -> None:
        self.memory, self.pipeline = memory, pipeline
        self.ranker = Ranker(memory, pipeline.model)
        self._closed = False

    def search(self, query: Query, scope: Scope, top_k: int, latest: bool, min_confidence: float) -> Answer:
        """Begins again if a clip of its answer was forgotten meanwhile."""
        while True:
            wipes, clips = self.memory.forgetting.wipes, self.memory.catalogue(scope)
            if verifier := self.pipeline.front_end.verifier(query):
                answer = _Search(self, query, scope, verifier, min_confidence, clips.shape[1]).answer(top_k, latest)
            else:
                answer = self._ranking(query, scope, top_k)
            if wipes == self.memory.forgetting.wipes or all(self.memory.has(one.clip.id) for one in answer.matches):
                message = "; ".join([answer.message, *self.memory.left_out(scope)])
                searched = self.memory.searched(scope, clips) if answer.matches else []
                return replace(answer, message=message, searched=searched)

    def candidate(self, ranked: Ranked, scope: Scope) -> Candidate:
        self.ensure_open()
        return Candidate(ranked, self.memory, self.pipeline.model, scope)

    def close(self) -> None:
        """Searches on other threads end soon, with an error."""
        self._closed = True
        self.ranker.close()

    def ensure_open(self) -> None:
        if self._closed:
            raise RoseError("the search was ended by a shutdown")

    def _ranking(self, query: Query, scope: Scope, top_k: int) -> Answer:
        candidates = (self.candidate(ranked, scope) for ranked in self.ranker.rank(query, scope, top_k))
        spotted = ((one, spot) for one in candidates for spot in one.spots(query)[:1])
        matches = [
            Match(one.clip, one.error, sighting=one.sighting(spot.keyframe, spot.area, rank < MAX_PICTURES, False))
            for rank, (one, spot) in enumerate(spotted)
        ]
        cause = "only a ranking, since the paper preset takes no second look" if matches else NO_FOOTAGE
        return Answer("unknown", f"unknown: {cause}", matches)


class _Search:
    def __init__(self, searcher: Searcher, query: Query, scope: Scope, verifier: Verifier, bar: float, clips: int):
        self._searcher, self._query, self._scope, self._verifier = searcher, query, scope, verifier
        self._verification = Verification(verifier, bar, searcher.ensure_open)
        self._candidates: dict[str, Candidate] = {}
        self._in_scope = clips
        self._asked = 0  # clips, of the ranking

    def answer(self, top_k: int, latest: bool) -> Answer:
        self._widen(POOLS[0], BUDGET)
        for pool in POOLS[1:]:
            if self._seen() or (pool == POOLS[-1] and self._verification.repeats < MANY_REPEATS):
                break
            self._widen(pool, self._verifier.spent + FURTHER_BUDGET)
        seen, doubt = self._seen(), self._doubt()
        notes = [] if not (latest and seen) or self._find_latest() else [LATEST_NOTE]
        if len(self._candidates) < top_k:
            self._widen(top_k, 0)

        def merit(one: Candidate) -> tuple[float, ...]:
            judgement, lead = self._verification.judge(one.leads), self._lead(one, latest)
            newest = one.keyframes[lead.spot.keyframe][1] if latest and judgement.seen else 0
            return judgement.seen, newest, judgement.confidence, lead.look.odds, -one.error

        order = sorted((one for one in self._candidates.values() if one.leads), key=merit, reverse=True)
        matches = [self._match(one, rank, latest) for rank, one in enumerate(islice(order, top_k))]
        verdict = overall(["seen" if seen else "unknown" if doubt else "not_seen"])
        count = len(self._seen())
        messages = {"seen": f"seen in {count} clip{'s' * (count > 1)}", "not_seen": "not seen"}
        message = "; ".join([messages.get(verdict, f"unknown: {doubt}"), *notes])
        return Answer(verdict, message, matches)

    def _widen(self, count: int, budget: int) -> None:
        """Takes in the `count` best clips, and follows all open leads until the verifier has spent `budget`."""
        if self._asked < min(count, self._in_scope):
            self._asked = count
            for ranked in self._searcher.ranker.rank(self._query, self._scope, count):
                self._candidate(ranked)
        self._verification.follow([lead for one in self._candidates.values() for lead in one.leads], budget)

    def _candidate(self, ranked: Ranked) -> Candidate:
        if ranked.clip.id not in self._candidates:
            self._candidates[ranked.clip.id] = one = self._searcher.candidate(ranked, self._scope)
            self._verification.add(one, one.spots(self._verifier.detectors))
            for n, (keyframe, _) in one.keyframes.items():
                for detection in keyframe.detections:
                    if detection.query == self._query.digest:
                        self._verification.recall(one, n, detection)
        return self._candidates[ranked.clip.id]

    def _seen(self) -> list[Candidate]:
        return [one for one in self._candidates.values() if self._verification.judge(one.leads).seen]

    def _doubt(self) -> str:
        """Why finding nothing would not mean "not seen", or empty."""
        spotted = [one for one in self._candidates.values() if one.leads]
        if not spotted:
            return NO_FOOTAGE
        if self._verification.lacks_pictures or not spotted[0].picture(spotted[0].leads[0].spot.keyframe):
            return "only a ranking, since some of the likeliest clips have no pictures for a second look"
        if overall(self._verification.judge(one.leads).verdict for one in spotted) == "unknown":
            return f"there were more likely places than could be looked at; {NARROW}"
        if self._asked < self._in_scope:
            return f"only the likeliest {self._asked:,} of {self._in_scope:,} clips were examined; {NARROW}"
        return ""

    def _lead(self, one: Candidate, latest: bool) -> Lead:
        """The one that stands for a clip: its best, or with `latest` the last that is a sighting by itself."""
        sure = [lead for lead in one.leads if self._verification.judge([lead]).seen] if latest else []
        if sure:
            return max(sure, key=lambda lead: (lead.spot.keyframe, lead.look.odds))
        seen = self._verification.judge(one.leads).seen
        return max(one.leads, key=lambda lead: (seen and lead.look.final, lead.look.odds))

    def _match(self, one: Candidate, rank: int, latest: bool) -> Match:
        judgement, lead = self._verification.judge(one.leads), self._lead(one, latest)
        sighting = one.sighting(lead.spot.keyframe, lead.look.area, rank < MAX_PICTURES, judgement.seen)
        checked = any(each.look.steps for each in one.leads)
        return Match(one.clip, one.error, judgement.confidence, judgement.seen, checked, sighting)

    def _find_latest(self) -> bool:
        """Goes back from the newest keyframes to the last sighting. False if it did not get there."""
        budget, seen = self._verifier.spent + LATEST_BUDGET, self._seen()
        newest = max(one.keyframes[self._lead(one, True).spot.keyframe][1] for one in seen)
        below = max(one.error for one in seen) + NEAR_ERROR
        recent = self._searcher.ranker.newest(self._query, self._scope, POOLS[1], below)
        for ranked in recent:
            if ranked.clip.held_until <= newest:
                return True
            one = self._candidate(ranked)
            self._verification.follow(one.leads, budget)
            if self._verification.judge(one.leads).seen:
                newest = max(newest, self._last_in(one, budget))
            if self._verifier.spent >= budget:
                return False
        return len(recent) < POOLS[1]

    def _last_in(self, one: Candidate, budget: int) -> int:
        """Until when a clip that is seen shows the object."""
        later = [[n] for n in one.keyframes if n > self._lead(one, True).spot.keyframe]
        self._verification.add(one, one.spots(self._verifier.detectors, later))
        for (keyframe,) in reversed(later):
            leads = sorted(
                (lead for lead in one.leads if lead.spot.keyframe == keyframe), key=lambda lead: -lead.spot.score
            )[:1]
            self._verification.follow(leads, budget, enough=lambda lead: False)
            if self._verification.judge(leads).seen:
                break
        return one.keyframes[self._lead(one, True).spot.keyframe][1]
