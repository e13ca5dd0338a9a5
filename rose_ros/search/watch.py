"""Watching live keyframes for taught objects: a keyframe's own features nominate, the second look confirms."""

from dataclasses import dataclass

from rose_ros.features.dino import calibration as odds
from rose_ros.features.dino.verifier import Looker
from rose_ros.features.protocol import Query
from rose_ros.memory import Memory
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.pipeline import Described, Pipeline
from rose_ros.records import SECOND, Arrays, Sighting
from rose_ros.search.candidate import sighting_at
from rose_ros.search.spots import Spot, SpotFinder

NOMINATE = 0.66  # the least score of a spot that is looked at
# Looks are paid from a token bucket of patches, so that a shelf of look-alikes cannot take the recorder's time.
REFILL, CAPACITY = 80, 1_500  # earned with each keyframe, and the most that can be put by
STILL_THERE = 0.06  # during an encounter, a spot this close to the confirmed one's score needs no look
GONE = 5 * SECOND  # an encounter ends this long after the first keyframe without the object


@dataclass(frozen=True)
class Alert:
    name: str
    camera: str
    confidence: float
    sighting: Sighting


@dataclass
class _Encounter:
    score: float
    missed_since: int | None = None


class Watcher:
    def __init__(self, memory: Memory, pipeline: Pipeline, min_confidence: float) -> None:
        self._memory, self._front_end, self._min_confidence = memory, pipeline.front_end, min_confidence
        self._watched: dict[str, Arrays] = {}
        self._targets: dict[str, tuple[Query, Looker]] = {}
        self._encounters: dict[tuple[str, str], _Encounter] = {}  # by name and camera
        self._credit = CAPACITY

    def check(self, camera: str, described: Described) -> list[Alert]:
        """The watched objects that come into view with this keyframe."""
        self._follow_memory()
        self._credit = min(CAPACITY, self._credit + REFILL)
        keyframe, image = described.keyframe, described.image
        marks = AtomMap(described.regions.rows, [described.regions.layout])
        spots = {name: SpotFinder(marks, query).within(0) for name, (query, _) in self._targets.items()}
        alerts = []
        for name, spot in sorted(spots.items(), key=lambda item: -item[1].score):
            if self._goes_on((name, camera), spot, keyframe.stamp):
                continue
            # As the bucket empties only the likeliest spots are looked at, which keeps some for the object itself.
            if image is None or self._credit <= 0 or spot.score < NOMINATE + 0.1 * (1 - self._credit / CAPACITY):
                continue
            looker = self._targets[name][1]
            looker.spent = 0
            look = looker.look(image, spot)
            self._credit -= looker.spent
            if (confidence := odds.confidence(look.odds)) >= self._min_confidence:
                if (name, camera) not in self._encounters:
                    alerts.append(
                        Alert(name, camera, confidence, sighting_at(keyframe, keyframe.stamp, look.area, image))
                    )
                self._encounters[name, camera] = _Encounter(spot.score)
        return alerts

    def _goes_on(self, key: tuple[str, str], spot: Spot, stamp: int) -> bool:
        """Whether an encounter plainly goes on. Ends one whose object has been away for long enough."""
        if (encounter := self._encounters.get(key)) is None:
            return False
        if encounter.missed_since is not None and abs(stamp - encounter.missed_since) >= GONE:
            del self._encounters[key]
            return False
        if spot.score >= encounter.score - STILL_THERE:
            encounter.missed_since = None
            return True
        if encounter.missed_since is None:
            encounter.missed_since = stamp
        return False

    def _follow_memory(self) -> None:
        if (watched := self._memory.objects.watched()) is not self._watched:
            self._watched = watched
            queries = {name: Query.from_arrays(arrays) for name, arrays in watched.items()}
            self._targets = {
                name: (query, looker)
                for name, query in queries.items()
                if (looker := Looker.of(self._front_end, query))
            }
            self._encounters = {key: one for key, one in self._encounters.items() if key[0] in watched}
