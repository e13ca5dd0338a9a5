"""Watching live keyframes for taught objects: a keyframe's own features nominate, the second look confirms."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from rose_ros import pictures
from rose_ros.features.protocol import Query, Verifier
from rose_ros.memory import Memory
from rose_ros.pictures import Picture
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.pipeline import Described, Pipeline
from rose_ros.records import SECOND, Arrays, Detection, Sighting
from rose_ros.search.candidate import sighting_at
from rose_ros.search.spots import SpotFinder
from rose_ros.search.verifying import Lead, Verification

# Looks are paid from a token bucket of patches, so that a shelf of look-alikes cannot take the recorder's time.
REFILL, CAPACITY = 200, 3_000  # earned with each keyframe, and the most that can be put by
SPOTS = 2  # of each object in a keyframe
# As the bucket empties only the likeliest spots are looked at, which keeps some for the object itself.
LEAST_ODDS = -2.0, -5.0  # log odds from the atoms, with the bucket empty and full
STILL_THERE = 0.88  # during an encounter, a spot with this share of the confirmed one's score needs no look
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

    def __init__(self, memory: Memory, pipeline: Pipeline, min_confidence: float, guard: Guard = nullcontext) -> None:
        self._memory, self._front_end, self._min_confidence = memory, pipeline.front_end, min_confidence
        self._guard = guard
        self._watched: dict[str, Arrays] = {}
        self._verifiers: dict[str, Verifier | None] = {}
        self._encounters: dict[tuple[str, str], _Encounter] = {}  # by name and camera
        self._balance = CAPACITY

    def check(self, camera: str, described: Described) -> list[Alert]:
        """The watched objects that come into view with this keyframe."""
        self._follow_memory()
        if not self._watched:
            return []
        self._balance = min(CAPACITY, self._balance + REFILL)
        live, atom_map = _Live(described), AtomMap.of_keyframe(described.windows)
        found, alerts = [], []
        for name, arrays in self._watched.items():
            with self._guard(f"the watch for {name!r}"):
                if name not in self._verifiers:
                    self._verifiers[name] = self._front_end.verifier(Query.from_arrays(arrays))
                if verifier := self._verifiers[name]:
                    verification, live.leads = Verification(verifier, self._min_confidence), []
                    leads = verification.add(live, SpotFinder(atom_map, verifier.detectors).best([0])[:SPOTS])
                    if not self._goes_on((name, camera), leads[0].spot.score, described.keyframe.stamp):
                        found.append((name, verification, leads))
        for name, verification, live.leads in sorted(found, key=lambda one: -one[2][0].look.odds):
            with self._guard(f"the watch for {name!r}"):
                self._look(verification, live.leads)
                if (judgement := verification.judge(live.leads)).seen:
                    best = max(live.leads, key=lambda lead: (lead.look.final, lead.look.odds))
                    if (name, camera) not in self._encounters:
                        keyframe, digest = described.keyframe, Query.from_arrays(self._watched[name]).digest
                        sighting = sighting_at(keyframe, keyframe.stamp, best.look.area, live.picture(0), sharp=True)
                        detection = Detection(digest, best.look.area, best.look.odds)
                        alerts.append(Alert(name, camera, judgement.confidence, sighting, detection))
                    self._encounters[name, camera] = _Encounter(best.spot.score)
        return alerts

    def _look(self, verification: Verification, leads: list[Lead]) -> None:
        verifier, least = (
            verification.verifier,
            LEAST_ODDS[0] + (LEAST_ODDS[1] - LEAST_ODDS[0]) * self._balance / CAPACITY,
        )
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
        if score >= STILL_THERE * encounter.score:
            encounter.missed_since = None
            return True
        if encounter.missed_since is None:
            encounter.missed_since = stamp
        return False

    def _follow_memory(self) -> None:
        if (watched := self._memory.objects.watched()) is not self._watched:
            self._watched, self._verifiers = watched, {}
            self._encounters = {key: one for key, one in self._encounters.items() if key[0] in watched}
