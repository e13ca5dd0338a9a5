"""One search: rank the clips, look again at their likeliest spots, follow the places found, and give a verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rose_ros import wording
from rose_ros.errors import RoseError
from rose_ros.features.protocol import Query, Verifier
from rose_ros.limits import MAX_PICTURES
from rose_ros.memory import Memory, tracks
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import Answer, Match, Near, Progress, Scope, Verdict
from rose_ros.search.answering import ERROR_WEIGHT, write_answer
from rose_ros.search.candidate import Candidate
from rose_ros.search.effort import PHOTOS, WORDS, Effort
from rose_ros.search.evidence import Evidence, Report
from rose_ros.search.following import RANGE, PlaceTracker
from rose_ros.search.latest import find_latest
from rose_ros.search.looks import Looks
from rose_ros.search.places import Site
from rose_ros.search.ranking import Ranked, Ranker
from rose_ros.search.verifying import Lead

if TYPE_CHECKING:
    from rose_ros.features.words.phrase import Phrase

MANY_REPEATS = 20  # near-duplicate spots, from which the last pool is taken
LATEST_CLIPS = 2  # that confirm a place, before `latest` goes on to follow it
SURE_M = 0.25  # a place with a larger error gains from more views
LIKELY = -2.0  # log odds from the atoms, for a look before the rest of the first pool is examined
# Once the object is seen, a glance takes GLANCE log odds, and up to HANDICAP more in a clip with a greater error than
# the best sighting's. A study takes STUDY. No clip is examined whose error is over every sighting's by WORSE.
GLANCE, HANDICAP, STUDY, WORSE = -4.5, 2.0, -1.5, 0.05

NO_FOOTAGE = "no footage is within the given time, camera or place"
NARROW = "narrow the time or place"
WORDS_NOTE = "words often miss small or unusual things, which a photo may find"
LATEST_NOTE = "some later footage was not checked, so narrow the time to be sure of the latest"


@dataclass(frozen=True)
class Request:
    scope: Scope
    top_k: int
    latest: bool
    min_confidence: float
    report: Report = bool


class Searcher:
    def __init__(self, memory: Memory, pipeline: Pipeline) -> None:
        self.memory, self.pipeline = memory, pipeline
        self.ranker = Ranker(memory, pipeline.model)
        self._looks, self._wipes = Looks(), 0
        self._closed = False

    def search(self, subject: "Query | Phrase", request: Request) -> Answer:
        """Begins again if a clip of its answer was forgotten or thinned meanwhile."""
        scope, target = request.scope, None
        if scope.near and scope.near.of_object:
            scope, target = replace(scope, near=replace(scope.near, radius=scope.near.radius + RANGE)), scope.near

        def report(progress: Progress) -> None:
            if self._closed:
                raise RoseError("the search was ended by a shutdown")
            request.report(progress)

        while True:
            wipes, clips = self.drop_forgotten(), self.memory.catalogue(scope)
            changes = self.memory.database.meta("changes")
            ranker, query, verifier = self._means(subject, scope)
            if verifier:
                photos = isinstance(subject, Query)
                earlier = self._looks.of(query, clips) if photos else lambda *_: {}
                evidence = Evidence(ranker, query, scope, verifier, request.min_confidence, report, earlier)
                search = _Search(evidence, request, clips.shape[1], target, PHOTOS if photos else WORDS)
                answer, footage = search.answer(self.pipeline.settings.standoff), search.footage
                evidence.verification.picture.cache_clear()  # else they would wait for the cycle collector
            else:
                answer = self._ranking(query, scope, request.top_k)
                footage = bool(answer.matches)
            ids = {one.clip.id for one in answer.matches}
            intact = wipes == self.drop_forgotten() or all(map(self.memory.has, ids))
            if intact and not ids & self.memory.reviews.thinned_since(changes):
                weak = answer.verdict == "not_seen" and not isinstance(subject, Query)
                message = "; ".join([answer.message, *[WORDS_NOTE] * weak, *self.memory.left_out(scope)])
                searched = self.memory.searched(scope, clips) if footage else []
                return replace(answer, message=message, searched=searched)

    def drop_forgotten(self) -> int:
        """After a `forget` by any process, drops all that is kept between searches. Returns the count of wipes."""
        if (wipes := self.memory.forgetting.wipes) != self._wipes:
            self._wipes = wipes
            self._looks.clear()
            tracks.clear()
        return wipes

    def close(self) -> None:
        """Searches on other threads end soon, with an error."""
        self._closed = True
        self.ranker.close()

    def _means(self, subject: "Query | Phrase", scope: Scope) -> tuple[Ranker, Query, Verifier | None]:
        if isinstance(subject, Query):
            query = self.pipeline.front_end.prepare(subject)
            return self.ranker, query, self.pipeline.front_end.verifier(query)
        from rose_ros.search.phrases import means_for

        return means_for(subject, self.ranker, scope)

    def _ranking(self, query: Query, scope: Scope, top_k: int) -> Answer:
        ranking = self.ranker.rank(query, scope, top_k)
        candidates = (Candidate(ranked, self.memory, self.pipeline.model, scope) for ranked in ranking)
        spotted = ((one, spot) for one in candidates for spot in one.spots(query)[:1])
        matches: list[Match] = []
        for one, spot in spotted:
            picture = one.picture(spot.keyframe) if len(matches) < MAX_PICTURES else None
            matches.append(Match(one.clip, one.error, sighting=one.sighting(spot.keyframe, spot.area, picture)))
        cause = "only a ranking, since the paper preset takes no second look" if matches else NO_FOOTAGE
        return Answer("unknown", f"unknown: {cause}", matches)


class _Search:
    """`target` is where the object has to be."""

    def __init__(self, evidence: Evidence, request: Request, clips: int, target: Near | None, effort: Effort) -> None:
        self._request, self._effort = request, effort
        self._quick = 0 if target else effort.quick  # a sighting settles nothing if it may yet prove to be elsewhere
        self._evidence, self._in_scope, self._target = evidence, clips, target
        self._verifier, self._verification = evidence.verifier, evidence.verification
        self._asked = 0  # clips, of the ranking
        self._ranking: list[Ranked] = []
        self._errors: list[float] = []  # of the clips that are seen
        self._counted = -1  # studies, when those and the sites were last brought up to date
        self._wanted = min(request.top_k, LATEST_CLIPS) if request.latest else request.top_k  # clips for each place
        self.footage = self._unplaced = False

    def answer(self, standoff: float) -> Answer:
        evidence, request = self._evidence, self._request
        effort, (first, second, last) = self._effort, self._effort.pools
        self._begin(first)
        if not evidence.seen():
            in_vain = self._in_scope > second and not effort.widens_in_vain
            self._widen(first if in_vain else second, self._verifier.spent + effort.further)
        if not evidence.seen() and self._verification.repeats >= MANY_REPEATS:
            self._widen(last, self._verifier.spent + effort.further)
        doubt = self._doubt()  # before more clips are taken in, since those are only ranked
        complete = self._follow(request.latest) if evidence.seen() else True
        self._examine(self._rank(request.top_k))

        seen = len(evidence.seen())
        verdict: Verdict = "seen" if seen else "unknown" if doubt else "not_seen"
        messages = {"seen": f"seen in {wording.count(seen, 'clip')}", "not_seen": "not seen"}
        message = messages.get(verdict, f"unknown: {doubt}") + ("" if complete else f"; {LATEST_NOTE}")
        return write_answer(evidence, Answer(verdict, message), request.top_k, request.latest, standoff)

    def _rank(self, count: int) -> list[Ranked]:
        if self._asked < min(count, self._in_scope):
            evidence, self._asked = self._evidence, count
            self._ranking = evidence.ranker.rank(evidence.query, evidence.scope, count)
        return self._ranking[:count]

    def _examine(self, ranking: Iterable[Ranked]) -> None:
        for one in map(self._evidence.examine, ranking):
            self.footage |= bool(one.leads)
            one.leads = [lead for lead in one.leads if not self._is_elsewhere(one, lead)]

    def _begin(self, count: int) -> None:
        """The first pool. Its best clips often show the object, and then the worst need not be examined."""
        ranking, quick, budget = self._rank(count), self._quick, self._effort.first
        self._examine(ranking[:quick])
        self._look(budget, LIKELY)
        worst = max(self._errors, default=math.inf) + WORSE
        if self._is_full() and not self._evidence.leads:
            worst = -math.inf
        self._examine(ranked for ranked in ranking[quick:] if ranked.error <= worst)
        self._look(budget)

    def _widen(self, count: int, budget: int) -> None:
        self._examine(self._rank(count))
        self._look(budget)

    def _look(self, budget: int, least: float = -math.inf) -> None:
        """Follows the open leads with at least those odds, until the verifier has spent `budget`."""
        candidates = self._evidence.candidates.values()
        owners = {lead: one for one in candidates for lead in one.leads if lead.look.odds >= least}

        def enough(lead: Lead) -> bool:
            return self._verifier.spent >= self._effort.most or self._adds_nothing(owners[lead], lead)

        self._verification.follow(owners, budget, enough)
        self._group()
        self._errors = [one.error for one in self._evidence.seen()]

    def _adds_nothing(self, one: Candidate, lead: Lead) -> bool:
        """A weak spot in a clip that is seen still counts if it could be a second such object, or a second ray."""
        evidence = self._evidence
        if self._counted != self._verification.studies:
            self._counted, self._errors = self._verification.studies, [one.error for one in evidence.seen()]
            evidence.group()
        if not self._errors:
            return False
        if self._is_long_shot(one, lead):
            return True
        if not (view := one.view(lead)):
            return self._verification.outdone(lead) or (self._is_full() and not evidence.sightings(one))
        site = next((site for site in evidence.sites if site.takes(view)), None)
        clips = {evidence.leads[other][0] for other in site.views} if site and site.body.error < SURE_M else set()
        return one in clips or len(clips) >= self._wanted

    def _is_long_shot(self, one: Candidate, lead: Lead) -> bool:
        handicap = min(HANDICAP, ERROR_WEIGHT * (one.error - min(self._errors)))
        return self._quick > 0 and lead.look.odds < (STUDY if lead.look.steps else GLANCE + handicap)

    def _is_full(self) -> bool:
        """Whether as many clips are seen as were asked for. The newest may be any, so `latest` never has enough."""
        return len(self._errors) >= self._request.top_k and not self._request.latest

    def _is_elsewhere(self, one: Candidate, lead: Lead) -> bool:
        body = self._target and (view := one.view(lead)) and view.body
        return bool(self._target and body and _beyond(self._target, *body.point[:2]) > body.radius + 2 * body.error)

    def _group(self) -> None:
        """With a target, drops the sightings that are not known to be within it."""
        evidence = self._evidence
        evidence.group()
        while self._target and (
            wrong := {
                lead: site
                for one in evidence.seen()
                for lead in evidence.sightings(one)
                if not (site := evidence.site_of(lead)) or _beyond(self._target, *site.body.point[:2]) > 0
            }
        ):
            self._unplaced |= None in wrong.values()
            for one in evidence.candidates.values():
                one.leads = [lead for lead in one.leads if lead not in wrong]
            evidence.group()

    def _follow(self, latest: bool) -> bool:
        """False if later footage was left unchecked."""
        evidence, spent = self._evidence, self._verifier.spent
        evidence.stage, budget = "following", spent + (self._effort.latest if latest else self._effort.follow)
        trackers: dict[Site, tuple[PlaceTracker, bool]] = {}

        def follow_new_sites() -> None:
            self._group()
            for site in sorted(evidence.sites, key=lambda site: -evidence.span(site)[1]):
                if site not in trackers:
                    trackers[site] = (tracker := PlaceTracker(evidence, site)), tracker.find_last(budget)

        follow_new_sites()
        complete = True
        if latest and evidence.seen():  # it may have moved, or have no position
            complete = find_latest(evidence, budget)
            follow_new_sites()
        for site in evidence.sites:
            trackers[site][0].find_first(spent + self._effort.follow)
        self._group()
        return complete and all(done for _, done in trackers.values())

    def _doubt(self) -> str:
        """Why finding nothing would not mean "not seen", or empty."""
        if not self.footage:
            return NO_FOOTAGE
        spotted = [one for one in self._evidence.candidates.values() if one.leads]
        if self._verification.lacks_pictures or any(not one.picture(one.leads[0].spot.keyframe) for one in spotted[:1]):
            return "only a ranking, since some of the likeliest clips have no pictures for a second look"
        if self._evidence.ranker.memory.reviews.hide(self._evidence.scope):
            return "it may have been dropped as a repeat of footage outside the filters; take in later footage too"
        if self._verifier.doubt:
            return self._verifier.doubt
        if self._unplaced:
            return "it was seen, but its position is not known; without depth that takes views from two sides"
        if any(self._verification.judge(one.leads).verdict == "unknown" for one in spotted):
            return f"there were more likely places than could be looked at; {NARROW}"
        if self._asked < self._in_scope:
            return f"only the likeliest {self._asked:,} of {self._in_scope:,} clips were examined; {NARROW}"
        return ""


def _beyond(near: Near, x: float, y: float) -> float:
    """Metres outside its circle."""
    return math.hypot(x - near.x, y - near.y) - near.radius
