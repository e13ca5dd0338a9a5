"""The second stage of a search: which spots get a second look, the likeliest first, within a budget."""

import heapq
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Any, Protocol

from rose_ros import pixels
from rose_ros.features.protocol import Look, Verifier
from rose_ros.pictures import Picture
from rose_ros.records import Area, Detection
from rose_ros.search.judge import Judgement, Observation, confidence, judge
from rose_ros.search.spots import Spot

PICTURES = 24  # kept decoded
RIVAL = 1.0  # log odds: in a clip that is seen, a spot this close to the best may be the object and that a look-alike
SAME_SPOT = 0.5  # intersection over union from which two looks in a keyframe are of one thing
# A spot that nearly repeats one that was looked at waits behind the others, by this many log odds for each repeat.
# If that one fell short of a sighting by SETTLED log odds, it is not looked at at all.
REPEAT_WAIT, SETTLED = 1.0, 2.0
RULED_OUT = -10.0  # log odds
WORTH_REVISITING = -3.0  # log odds after the first step

Steps = dict[Hashable, tuple[Look, int]]  # from what was known of a spot to the next look at it, and that look's cost
Earlier = Callable[[Any, int], Steps]  # those taken in a keyframe of some footage; new ones are added to it


class Footage(Hashable, Protocol):
    """A stored clip, or a live keyframe."""

    leads: list["Lead"]

    def picture(self, keyframe: int) -> Picture | None: ...


@dataclass(eq=False)
class Lead:
    """A spot on its way through the verifier."""

    footage: Footage
    spot: Spot
    look: Look
    open: bool  # it is likely, and has neither had its second look nor been settled by another's

    @property
    def observation(self) -> Observation:
        return Observation(self.spot.keyframe, self.look.odds, self.look.final)


class Verification:
    """`is_rejected` says whether a user has ruled out that area of a keyframe, whatever it looks like."""

    def __init__(
        self,
        verifier: Verifier,
        min_confidence: float,
        after_step: Callable[[], object] = bool,
        is_rejected: Callable[[Any, int, Area], bool] = lambda *_: False,
        earlier: Earlier = lambda *_: {},
    ) -> None:
        self._is_rejected, self._earlier = is_rejected, earlier
        self.verifier, self._min_confidence, self._after_step = verifier, min_confidence, after_step
        self.repeats = 0  # leads that waited or were settled as near-duplicates
        self.looks, self.highest = 0, 0.0  # steps taken, and the highest confidence of a finished look
        self.studies = 0  # looks that `follow` has finished, which alone can confirm
        self.lacks_pictures = False  # some likely spot has none
        self._looked: list[Lead] = []
        self.picture = lru_cache(PICTURES)(lambda footage, keyframe: footage.picture(keyframe))

    def add(self, footage: Footage, spots: Iterable[Spot]) -> list[Lead]:
        known = {lead.spot for lead in footage.leads}
        looks = (
            (spot, self.verifier.begin(spot.area, spot.score, spot.contrast, spot.zoomed))
            for spot in spots
            if spot not in known
        )
        leads = [Lead(footage, spot, look, look.promising) for spot, look in looks]
        footage.leads += leads
        return leads

    def recall(self, footage: Footage, keyframe: int, detection: Detection) -> None:
        """Takes a watch's look as one of its own."""
        look = Look(detection.area, detection.odds, promising=False, steps=1, final=True)
        spot = Spot(keyframe, detection.area, detection.score, detection.contrast)
        footage.leads.append(Lead(footage, spot, look, open=False))

    def revisit(self, footage: Footage, spot: Spot, prior: float) -> Lead | None:
        """Looks where the object is expected, with `prior` log odds in its favour. None without a picture."""
        # Odds of 0 from the atoms, which have not pointed here.
        first = self.verifier.begin(spot.area, spot.score, spot.contrast, spot.zoomed)
        look = self._look(footage, spot.keyframe, replace(first, odds=0, expected=True))
        if look and look.odds + prior >= WORTH_REVISITING:
            look = self._look(footage, spot.keyframe, look)
        if not look:
            return None
        return Lead(footage, spot, self._heeding(footage, spot, replace(look, odds=look.odds + prior)), open=False)

    def judge(self, leads: list[Lead]) -> Judgement:
        complete = not any(lead.open for lead in leads)
        return judge((lead.observation for lead in leads), self._min_confidence, complete)

    def follow(self, leads: Iterable[Lead], budget: int, enough: Callable[[Lead], bool] | None = None) -> None:
        """Takes steps until the verifier has spent `budget`. `enough` says which leads are no longer needed."""
        enough, order = enough or self.outdone, count()
        queue = [(-lead.look.odds, next(order), 0, lead) for lead in leads if lead.open]
        heapq.heapify(queue)
        while queue:
            _, _, waited, lead = heapq.heappop(queue)
            if self.verifier.spent >= budget and confidence(lead.look.odds) < self._min_confidence / 2:
                return  # but never with a sighting all but made
            if self.verifier.spent >= 2 * budget:
                return
            if enough(lead):
                continue
            if not lead.look.steps and len(alike := self._repeated_by(lead)) > waited:
                self.repeats += not waited
                lead.open = not all(map(self._settles, alike))
                waited = len(alike)
            elif not self._step(lead):
                continue
            if lead.open:
                heapq.heappush(queue, (REPEAT_WAIT * waited - lead.look.odds, next(order), waited, lead))

    def _step(self, lead: Lead) -> bool:
        """False without a picture to look at."""
        twins = (one for one in lead.footage.leads if one.look.final and one.spot.keyframe == lead.spot.keyframe)
        if any(pixels.iou(one.look.area, lead.look.area) > SAME_SPOT for one in twins):
            lead.open = False
            return True
        if not (look := self._look(lead.footage, lead.spot.keyframe, lead.look)):
            self.lacks_pictures = True
            return False
        if not lead.look.steps:
            self._looked.append(lead)
        lead.look = self._heeding(lead.footage, lead.spot, look)
        lead.open = lead.look.promising
        self.studies += lead.look.final
        return True

    def _look(self, footage: Footage, keyframe: int, before: Look) -> Look | None:
        """None without a picture. A step that was taken earlier is charged again, so that the answer is the same."""
        steps, spent = self._earlier(footage, keyframe), self.verifier.spent
        key = before.area, before.odds, before.steps, before.expected, *before.measures.values()
        if key not in steps:
            if (picture := self.picture(footage, keyframe)) is None:
                return None
            steps[key] = self.verifier.step(picture, before), self.verifier.spent - spent
        look, cost = steps[key]
        self.verifier.spent, self.looks = spent + cost, self.looks + 1
        self.highest = max(self.highest, confidence(look.odds) * look.final)
        self._after_step()
        return look

    def _heeding(self, footage: Footage, spot: Spot, look: Look) -> Look:
        rejected = self._is_rejected(footage, spot.keyframe, look.area)
        return replace(look, odds=RULED_OUT, promising=False) if rejected else look

    def outdone(self, lead: Lead) -> bool:
        """Whether its clip is seen, and it is unlikely to be a better sighting."""
        judgement = self.judge(lead.footage.leads)
        return judgement.seen and confidence(lead.look.odds + RIVAL) < min(judgement.confidence, 0.5)

    def _repeated_by(self, lead: Lead) -> list[Lead]:
        return [one for one in self._looked if lead.spot.repeats(one.spot)]

    def _settles(self, lead: Lead) -> bool:
        return not lead.open and confidence(lead.look.odds + SETTLED) < self._min_confidence
