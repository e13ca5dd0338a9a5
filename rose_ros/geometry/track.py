"""One moving frame's history."""

from array import array
from bisect import bisect_left
from operator import attrgetter

from rose_ros.geometry.rigid import Rigid
from rose_ros.records import SECOND

MAX_GAP = 2 * SECOND  # between two samples that are still interpolated
MAX_AGE = SECOND // 2  # of a sample that stands in where there is nothing to interpolate
JUMP = SECOND  # a sample further back than this is a clock jump, not a late message
MAX_SAMPLES = 20_000  # of a bounded history, whatever the stamps do
TRIM_EVERY = 256  # samples; trimming moves the whole array
NEAR = 4  # messages; lets a stretch of one sample serve the frames beside it
MAX_LANES = 4  # parents that one frame can have at a time

Values = tuple[float, float, float, float, float, float, float]  # position, then orientation


class Stretch:
    """Samples in order of time, with no clock jump or change of parent among them."""

    def __init__(self, parent: str, order: int) -> None:
        self.parent = parent
        self.first = self.last = order
        self.added = 0
        self.stamps = array("q")
        self.values = array("d")

    def add(self, stamp: int, values: Values, order: int) -> None:
        self.last, self.added = order, self.added + 1
        if not self.stamps or stamp > self.stamps[-1]:
            self.stamps.append(stamp)
            self.values.extend(values)
        elif self.stamps[index := bisect_left(self.stamps, stamp)] != stamp:
            self.stamps.insert(index, stamp)
            self.values[7 * index : 7 * index] = array("d", values)

    def trim(self, history: int) -> None:
        old = max(bisect_left(self.stamps, self.stamps[-1] - history), len(self.stamps) - MAX_SAMPLES)
        del self.stamps[:old], self.values[: 7 * old]

    def at(self, stamp: int) -> Rigid | None:
        stamps, after = self.stamps, bisect_left(self.stamps, stamp)
        if 0 < after < len(stamps) and (gap := stamps[after] - stamps[after - 1]) <= MAX_GAP:
            return self._sample(after - 1).towards(self._sample(after), (stamp - stamps[after - 1]) / gap)
        age, nearest = min((abs(stamps[i] - stamp), i) for i in (after - 1, after) if 0 <= i < len(stamps))
        return self._sample(nearest) if age <= MAX_AGE else None

    def spans(self, stamp: int, order: int) -> bool:
        """Give or take the age of a fresh sample at its end, where the next one may be on its way."""
        return self.first <= order and self.stamps[0] <= stamp <= self.stamps[-1] + MAX_AGE

    def distance(self, stamp: int, order: int) -> float:
        """How many messages lie between `order` and where this stretch would have `stamp`."""
        share = bisect_left(self.stamps, stamp) / len(self.stamps)
        return abs(self.first + share * (self.last - self.first) - order)

    def _sample(self, index: int) -> Rigid:
        x, y, z, i, j, k, w = self.values[7 * index : 7 * index + 7]
        return Rigid((x, y, z), (i, j, k, w))


class Track:
    """Keeps `history` nanoseconds since the last clock jump, or with None everything.

    After a jump back one stamp can mean two moments. `order`, a message's place in its bag, tells them apart.
    Publishers that disagree about the parent each get a lane: a list of stretches that follow one another.
    """

    def __init__(self, history: int | None) -> None:
        self._history = history
        self._lanes: list[list[Stretch]] = []  # the longest silent first

    @property
    def parents(self) -> list[str]:
        return [lane[-1].parent for lane in self._lanes]

    def add(self, parent: str, stamp: int, values: Values, order: int) -> None:
        lanes = self._lanes
        index = next((n for n, lane in enumerate(lanes) if lane[-1].parent == parent), None)
        interrupted = index != len(lanes) - 1
        lane = lanes.pop(index or 0) if index is not None or len(lanes) == MAX_LANES else []
        step = stamp - lane[-1].stamps[-1] if lane else 0
        if index is None or step < -JUMP or (interrupted and step > MAX_GAP):
            if self._history is not None:
                lane.clear()
                lanes[:] = [other for other in lanes if stamp >= other[-1].stamps[-1] - JUMP]
            lane.append(Stretch(parent, order))
        lanes.append(lane)
        lane[-1].add(stamp, values, order)
        if self._history is not None and lane[-1].added % TRIM_EVERY == 0:
            lane[-1].trim(self._history)

    def at(self, stamp: int, order: int) -> list[tuple[str, Rigid]]:
        """Each parent of which something fresh is known, and the place in it.

        Only those that were being published at that moment, if there are any.
        """
        found = [each for lane in self._lanes if (each := self._in_lane(lane, stamp, order))]
        current = [(stretch, place) for stretch, place in found if stretch.spans(stamp, order)]
        return [(stretch.parent, place) for stretch, place in current or found]

    def _in_lane(self, lane: list[Stretch], stamp: int, order: int) -> tuple[Stretch, Rigid] | None:
        if len(lane) > 1 or len(self._lanes) > 1:
            index = bisect_left(lane, order, key=attrgetter("last"))
            around = lane[max(0, index - NEAR) : index + NEAR + 1]
            near = (each for each in around if each.distance(stamp, order) <= (each.last - each.first) / 2 + NEAR)
            lane = sorted(near, key=lambda each: each.distance(stamp, order))
        return next(((each, place) for each in lane if (place := each.at(stamp))), None)
