"""What one search has found out so far: its clips, their leads, and the places that those add up to."""

from collections.abc import Callable, Sequence
from typing import Literal

from rose_ros.features.protocol import Query, Verifier
from rose_ros.geometry.positions import View
from rose_ros.records import Area, Match, Progress, Scope
from rose_ros.search import places
from rose_ros.search.candidate import Candidate
from rose_ros.search.ranking import Ranked, Ranker
from rose_ros.search.references import Reference
from rose_ros.search.verifying import Earlier, Lead, Verification

Report = Callable[[Progress], object]  # is called between steps, and may raise to end the search


class Evidence:
    def __init__(
        self,
        ranker: Ranker,
        query: Query,
        scope: Scope,
        verifier: Verifier,
        bar: float,
        report: Report,
        earlier: Earlier,
    ) -> None:
        self.ranker, self.query, self.scope, self.verifier = ranker, query, scope, verifier
        self.verification = Verification(verifier, bar, self._report, self._is_rejected, earlier)
        self.candidates: dict[str, Candidate] = {}
        self.stage: Literal["searching", "following"] = "searching"
        self.sites: list[places.Site] = []
        self.leads: dict[View, tuple[Candidate, Lead]] = {}  # of the views in those sites
        self._tell = report
        self._rejected = list(map(Reference.parse, query.rejected))
        self._digest = query.digest
        self._spotted: set[Candidate] = set()

    def candidate(self, ranked: Ranked) -> Candidate:
        if ranked.clip.id not in self.candidates:
            self.candidates[ranked.clip.id] = Candidate(ranked, self.ranker.memory, self.ranker.model, self.scope)
        return self.candidates[ranked.clip.id]

    def numbered(self, numbers: Sequence[int]) -> list[Candidate]:
        """But for clips that are gone."""
        known = {one.number: one for one in self.candidates.values()}
        new = self.ranker.score(self.query, [number for number in numbers if number not in known])
        known |= {ranked.number: self.candidate(ranked) for ranked in new}
        return [known[number] for number in numbers if number in known]

    def examine(self, ranked: Ranked) -> Candidate:
        """With leads for its likeliest spots, and for what watches have confirmed in it."""
        if (one := self.candidate(ranked)) not in self._spotted:
            self._report()
            self._spotted.add(one)
            self.verification.add(one, one.spots(self.verifier.detectors, least=self.verifier.least_score))
            for n, (keyframe, _) in one.keyframes.items():
                for detection in keyframe.detections:
                    if detection.query == self._digest:
                        self.verification.recall(one, n, detection)
        return one

    def seen(self) -> list[Candidate]:
        studied = (one for one in self.candidates.values() if any(lead.look.final for lead in one.leads))
        return [one for one in studied if self.verification.judge(one.leads).seen]

    def sightings(self, one: Candidate) -> list[Lead]:
        """The leads that are each enough, or else the best of those that are enough together."""
        if not self.verification.judge(one.leads).seen:
            return []
        sure = [lead for lead in one.leads if self.verification.judge([lead]).seen]
        return sure or [max(one.leads, key=lambda lead: (lead.look.final, lead.look.odds))]

    def best(self, one: Candidate, latest: bool) -> Lead:
        """The lead that stands for a clip."""

        def merit(lead: Lead) -> tuple[float, ...]:
            site = self.site_of(lead)
            return latest and lead.spot.keyframe, not site or site.gone_since is None, lead.look.odds

        sightings = self.sightings(one)
        return max(sightings, key=merit) if sightings else max(one.leads, key=lambda lead: lead.look.odds)

    def group(self) -> None:
        """Brings `sites` up to date with the sightings."""
        found = [(one, lead) for one in self.seen() for lead in self.sightings(one)]
        self.leads = {view: (one, lead) for view, (one, lead) in self.leads.items() if lead in one.leads}
        known = {lead for _, lead in self.leads.values()}
        self.leads |= {view: (one, lead) for one, lead in found if lead not in known and (view := one.view(lead))}
        # Until they are followed, sites are made afresh, so that they do not depend on what was confirmed first.
        kept = [site for site in self.sites if self.stage == "following" and set(site.views) <= self.leads.keys()]
        self.sites = places.group(sorted(self.leads, key=lambda view: -self.leads[view][1].look.odds), kept)
        for site in self.sites:
            if site.gone_since is not None and site.gone_since <= self.span(site)[1]:
                site.gone_since = None

    def site_of(self, lead: Lead) -> places.Site | None:
        return next((site for site in self.sites for view in site.views if self.leads[view][1] is lead), None)

    def span(self, site: places.Site) -> tuple[int, int]:
        """When it was first and last seen."""
        held = [one.keyframes[lead.spot.keyframe] for one, lead in map(self.leads.__getitem__, site.views)]
        return min(keyframe.stamp for keyframe, _ in held), max(until for _, until in held)

    def _is_rejected(self, one: Candidate, keyframe: int, area: Area) -> bool:
        if not (own := [each for each in self._rejected if each.clip_id == one.clip.id]):
            return False
        sighting = one.sighting(keyframe, area)
        return any(map(Reference.parse(Match(one.clip, one.error, sighting=sighting)).is_same, own))

    def _report(self) -> None:
        self._tell(Progress(self.stage, self.verification.looks, self.verification.highest))
