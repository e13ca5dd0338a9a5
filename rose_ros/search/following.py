"""Following a place through the other keyframes that face it: when was the object there, and is it gone?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from rose_ros import pixels
from rose_ros.geometry.positions import View
from rose_ros.records import SECOND, WHOLE, Area
from rose_ros.search.candidate import Candidate
from rose_ros.search.evidence import Evidence
from rose_ros.search.places import Site
from rose_ros.search.verifying import Footage

RANGE = 8.0  # m: how far from a place the clips are that may show it
CLIPS, BATCH = 120, 8  # of those, at most, and at a time; several cameras' clips overlap
LEAST_WIDTH = 0.012  # of the frame: a smaller view shows nothing
PRIOR = 2.5  # log odds that a look gains from being at the very place where the object was
ABSENT = -5.0  # log odds without that gain, under which a clear view shows that the place is empty
HIDDEN, CLEAR = 0.6, 0.1  # of the object may be covered, for a look to be taken and for a view to be clear
# A clear view also has the whole place. Either its depth passes through where the object was, or it is large enough
# to go by appearance: so wide, at this share of a sighting's size, and from much the same side.
THROUGH, THROUGH_WIDTH = 0.9, 0.028
CLEAR_WIDTH, LEAST_SCALE, SAME_SIDE = 0.04, 0.5, math.cos(math.radians(50))
LIGHT, SHARPNESS = 2.0, 0.5  # nor is it so many times darker or brighter, or under this share as sharp
EMPTY_VIEWS, EMPTY_FOR = 2, 2 * SECOND  # "gone" takes so many clear views, or one that lasted so long
FIRST_LOOKS = 3  # at the oldest keyframes, for when it was first seen


@dataclass(frozen=True)
class _Pass:
    """A keyframe that faces the place."""

    candidate: Candidate
    keyframe: int
    stamp: int
    until: int
    view: View


class PlaceTracker:
    """Adds its sightings to the evidence and to the site."""

    def __init__(self, evidence: Evidence, site: Site) -> None:
        self._evidence, self._site = evidence, site
        self._first = evidence.leads[site.views[0]][1]
        self._empty: set[_Pass] = set()

    def find_last(self, budget: int) -> bool:
        """False if the verifier has spent `budget` before it got back to a sighting."""
        for one in self._passes(later=True, newest_first=True):
            if self._evidence.verifier.spent >= budget:
                return False
            if self._shows(one) or self._is_gone():
                break
        if self._is_gone():  # but since when?
            known = {one.stamp for one in self._empty}
            for one in filter(self._is_clear, self._passes(later=True, newest_first=False)):
                if one.stamp in known or self._evidence.verifier.spent >= budget or self._outcome(one) == "empty":
                    break
            self._site.gone_since = min(one.stamp for one in self._empty_since())
        return True

    def find_first(self, budget: int) -> None:
        whole = (one for one in self._passes(later=False, newest_first=False) if one.view.is_whole)
        for one in islice(whole, FIRST_LOOKS):
            if self._evidence.verifier.spent >= budget or self._shows(one):
                return

    def _passes(self, later: bool, newest_first: bool) -> Iterator[_Pass]:
        """Those after the last sighting, or before the first."""
        evidence, body = self._evidence, self._site.body
        first, last = evidence.span(self._site)
        near = body.around(RANGE)
        numbers = evidence.ranker.memory.around(evidence.scope, near, last if later else None, CLIPS, newest_first)
        for start in range(0, len(numbers), BATCH):
            passes = [
                _Pass(candidate, n, keyframe.stamp, until, view)
                for candidate in evidence.numbered(numbers[start:][:BATCH])
                for n, (keyframe, until) in candidate.keyframes.items()
                if (keyframe.stamp > last if later else keyframe.stamp < first)
                and (view := View.expected(keyframe.viewpoint, body))
            ]
            passes.sort(key=lambda one: one.stamp, reverse=newest_first)
            yield from (one for one in passes if one.view.width >= LEAST_WIDTH and (one.view.cover(body) or 0) < HIDDEN)

    def _shows(self, one: _Pass) -> bool:
        return self._outcome(one) == "there"

    def _outcome(self, one: _Pass) -> Literal["there", "empty", "unclear"]:
        evidence, verification = self._evidence, self._evidence.verification
        area, zoomed = pixels.area_in(one.view.area, WHOLE), one.candidate.is_zoomed(one.keyframe)
        spot = replace(self._first.spot, keyframe=one.keyframe, area=area, zoomed=zoomed)
        if (lead := verification.revisit(one.candidate, spot, PRIOR)) is None:
            return "unclear"
        view = View(one.view.lens, lead.look.area, one.view.depths)
        if verification.judge([lead]).seen and view.shows(self._site.body):
            one.candidate.leads.append(lead)
            evidence.leads[view] = one.candidate, lead
            self._site.views.append(view)
            return "there"
        if lead.look.odds - PRIOR < ABSENT and self._is_clear(one):
            self._empty.add(one)
            return "empty"
        return "unclear"

    def _is_clear(self, one: _Pass) -> bool:
        """Only depth tells an empty place from one that something stands before."""
        view, body = one.view, self._site.body
        ahead = float(view.lens.project(body.point)[1])
        alike = (
            float(seen.lens.project(body.point)[1]) >= LEAST_SCALE * ahead and seen.ray @ view.ray >= SAME_SIDE
            for seen in self._site.views
        )
        if not view.is_whole or (cover := view.cover(body)) is None or cover > CLEAR:
            return False
        solid = any(seen.body and seen.body.is_at(body) for seen in self._site.views)  # glass lets depth through
        through = solid and view.width >= THROUGH_WIDTH and view.beyond(body) >= THROUGH
        if through or not (view.width >= CLEAR_WIDTH and any(alike)):
            return through
        light, sharpness = self._quality(one.candidate, one.keyframe, view.area)
        then = self._quality(self._first.footage, self._first.spot.keyframe, self._first.look.area)
        return 1 / LIGHT < light / then[0] < LIGHT and sharpness > SHARPNESS * then[1]

    def _quality(self, footage: Footage, keyframe: int, area: Area) -> tuple[float, float]:
        """The brightness around an area, and the sharpness of its frame."""
        if (picture := self._evidence.verification.picture(footage, keyframe)) is None:
            return math.nan, math.nan
        around = pixels.cut(picture.whole, pixels.frame_box(area, picture.size, 3))
        return float(around.mean()) + 1, pixels.sharpness(picture.whole)

    def _empty_since(self) -> list[_Pass]:
        return [one for one in self._empty if one.stamp > self._evidence.span(self._site)[1]]

    def _is_gone(self) -> bool:
        empty = self._empty_since()
        return len(empty) >= EMPTY_VIEWS or any(one.until - one.stamp >= EMPTY_FOR for one in empty)
