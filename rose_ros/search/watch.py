"""Watching live keyframes for taught objects: a keyframe's own features nominate, the second look confirms."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from rose_ros import pictures
from rose_ros.features.protocol import Query, Verifier
from rose_ros.geometry.goals import stand_off
from rose_ros.geometry.positions import View
from rose_ros.memory import Memory
from rose_ros.pictures import Picture
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.pipeline import Described, Pipeline
from rose_ros.records import SECOND, Arrays, Detection, Keyframe, Sighting
from rose_ros.search.candidate import sighting_at
from rose_ros.search.places import group
from rose_ros.search.spots import SpotFinder
from rose_ros.search.verifying import Lead, Verification
from rose_ros.settings import Settings

# Looks are paid from a token bucket of patches, so that a shelf of look-alikes cannot take the recorder's time.
REFILL, CAPACITY = 200, 3_000  # earned with each keyframe, and the most that can be put by
STREAM_REFILL = 310  # more, while an object is streamed: one whole look
RAYS = 8  # views of an encounter, to triangulate without depth
SPOTS = 2  # of each object in a keyframe
# As the bucket empties only the likeliest spots are looked at, which keeps some for the object itself.
LEAST_ODDS = -2.0, -5.0  # log odds from the atoms, with the bucket empty and full
STILL_THERE = 0.1  # during an encounter, a spot that scores within this of the confirmed one needs no look
GONE = 5 * SECOND  # an encounter ends this long after the first keyframe without the object

Guard = Callable[[str], AbstractContextManager[object]]


@dataclass(frozen=True)
class Alert:
    name: str
    camera: str
    confidence: float
    sighting: Sighting
    detection: Detection


@dataclass
class _Encounter:
    score: float
    missed_since: int | None = None
    views: deque[View] = field(default_factory=lambda: deque(maxlen=RAYS))  # the newest first


class _Live:
    """A keyframe with its pixels as they are stored, or would be, since those are what the verdict is fitted to."""

    def __init__(self, described: Described) -> None:
        self._described = described
        self.leads: list[Lead] = []

    @cached_property
    def _picture(self) -> Picture:
        return Picture(self._described.keyframe.picture or pictures.pack(self._described.image, self._described.zoomed))

    def picture(self, keyframe: int) -> Picture:
        return self._picture


class Watcher:
    """`guard` is entered, with words for it, around each object's work, so that one may fail without the others."""

    def __init__(self, memory: Memory, pipeline: Pipeline, settings: Settings, guard: Guard = nullcontext) -> None:
        # By name and camera, the streamed objects in each camera's last keyframe. Replaced whole, for other threads.
        self.tracks: dict[tuple[str, str], Alert] = {}
        self._memory, self._front_end, self._settings = memory, pipeline.front_end, settings
        self._guard = guard
        self._watched: dict[str, Arrays] = {}
        self._streamed: set[str] = set()
        self._verifiers: dict[str, Verifier | None] = {}
        self._encounters: dict[tuple[str, str], _Encounter] = {}
        self._balance = CAPACITY

    def refresh(self) -> bool:
        """Reads the watches from the memory. True if they have changed, and what is in view should be checked again."""
        if (watched := self._memory.objects.watched()) is self._watched:
            return False
        same = {name for name, arrays in watched.items() if arrays is self._watched.get(name)}
        self._watched, self._balance = watched, CAPACITY
        self._verifiers = {name: one for name, one in self._verifiers.items() if name in same}
        self._streamed = {taught.name for taught in self._memory.objects.list() if taught.streamed}
        self._encounters = {key: one for key, one in self._encounters.items() if key[0] in same}
        self.tracks = {key: one for key, one in self.tracks.items() if key[0] in self._streamed}
        return True

    def check(self, camera: str, described: Described) -> list[Alert]:
        """The watched objects that come into view with this keyframe."""
        if not self._watched:
            return []
        self._balance = min(CAPACITY, self._balance + REFILL + STREAM_REFILL * any(self.tracks))
        live, atom_map = _Live(described), AtomMap.of_keyframe(described.windows)
        found, alerts, tracks = [], [], {key: one for key, one in self.tracks.items() if key[1] != camera}
        for name, arrays in self._watched.items():
            with self._guard(f"the watch for {name!r}"):
                if name not in self._verifiers:
                    self._verifiers[name] = self._front_end.verifier(Query.from_arrays(arrays))
                if verifier := self._verifiers[name]:
                    verification, live.leads = Verification(verifier, self._settings.min_confidence), []
                    leads = verification.add(live, SpotFinder(atom_map, verifier.detectors).best([0])[:SPOTS])
                    goes_on = self._goes_on((name, camera), leads[0].spot.score, described.keyframe.stamp)
                    found += [(name, verification, leads)] if name in self._streamed or not goes_on else []
        for name, verification, live.leads in sorted(found, key=lambda one: -one[2][0].look.odds):
            with self._guard(f"the watch for {name!r}"):
                self._look(verification, live.leads)
                if (judgement := verification.judge(live.leads)).seen:
                    new = (name, camera) not in self._encounters
                    alert = self._note(name, camera, judgement.confidence, live, described.keyframe)
                    alerts += [alert] if new else []
                    tracks |= {(name, camera): alert} if name in self._streamed else {}
        self.tracks = tracks
        return alerts

    def _note(self, name: str, camera: str, confidence: float, live: _Live, keyframe: Keyframe) -> Alert:
        best = max(live.leads, key=lambda lead: (lead.look.final, lead.look.odds))
        encounter = self._encounters.setdefault((name, camera), _Encounter(0))
        encounter.score, encounter.missed_since = best.spot.score, None
        sighting = sighting_at(keyframe, keyframe.stamp, best.look.area, live.picture(0), sharp=True)
        if view := View.of(keyframe.viewpoint, best.look.area):
            encounter.views.appendleft(view)
            # Depth says where it is now, even if it is being carried.
            sites = group([view] if view.body else encounter.views)
            if site := next((site for site in sites if view in site.views), None):
                goal = stand_off(site.body, [view], [keyframe.viewpoint], self._settings.standoff)
                sighting = replace(sighting, position=site.body.position, goal=goal)
        digest = Query.from_arrays(self._watched[name]).digest
        detection = Detection(digest, best.look.area, best.look.odds, best.spot.score, best.spot.contrast)
        return Alert(name, camera, confidence, sighting, detection)

    def _look(self, verification: Verification, leads: list[Lead]) -> None:
        least = LEAST_ODDS[0] + (LEAST_ODDS[1] - LEAST_ODDS[0]) * self._balance / CAPACITY
        verifier = verification.verifier
        verifier.spent = 0
        verification.follow([lead for lead in leads if lead.look.odds >= least], self._balance)
        self._balance -= verifier.spent

    def _goes_on(self, key: tuple[str, str], score: float, stamp: int) -> bool:
        """Whether an encounter plainly goes on. Ends one whose object has been away for long enough."""
        if (encounter := self._encounters.get(key)) is None:
            return False
        if encounter.missed_since is not None and abs(stamp - encounter.missed_since) >= GONE:
            del self._encounters[key]
            return False
        if score >= encounter.score - STILL_THERE:
            encounter.missed_since = None
            return True
        if encounter.missed_since is None:
            encounter.missed_since = stamp
        return False
