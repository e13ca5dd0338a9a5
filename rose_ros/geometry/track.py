"""One moving frame's history."""

from array import array
from bisect import bisect_left

from rose_ros.geometry.rigid import Rigid
from rose_ros.records import SECOND

MAX_GAP = 2 * SECOND  # between two samples that are still interpolated
MAX_AGE = SECOND // 2  # of a sample that stands in where there is nothing to interpolate
JUMP = SECOND  # a sample further back than this is a clock jump, not a late message
MAX_SAMPLES = 20_000  # of a bounded history, whatever the stamps do
TRIM_EVERY = 256  # samples; trimming moves the whole array
NEAR = 4  # messages; lets a stretch of one sample serve the frames beside it

Values = tuple[float, float, float, float, float, float, float]  # position, then orientation


class Stretch:
    """Samples in order of time, with no clock jump or change of parent among them."""

    def __init__(self, parent: str, order: int) -> None:
        self.parent = parent
        self.first = self.last = order
        self.stamps = array("q")
        self.values = array("d")

    def add(self, stamp: int, values: Values, order: int) -> None:
        self.last = order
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
    """

    def __init__(self, history: int | None) -> None:
        self._history = history
        self._added = 0
        self.stretches: list[Stretch] = []

    def add(self, parent: str, stamp: int, values: Values, order: int) -> None:
        last = self.stretches[-1] if self.stretches else None
        if last is None or last.parent != parent or stamp < last.stamps[-1] - JUMP:
            if self._history is not None:
                self.stretches.clear()
            last = Stretch(parent, order)
            self.stretches.append(last)
        last.add(stamp, values, order)
        self._added += 1
        if self._history is not None and self._added % TRIM_EVERY == 0:
            last.trim(self._history)

    def at(self, stamp: int, order: int) -> tuple[str, Rigid] | None:
        """The parent and the place in it; None where nothing fresh is known."""
        stretches = self.stretches
        if len(stretches) > 1:
            near = (each for each in stretches if each.distance(stamp, order) <= (each.last - each.first) / 2 + NEAR)
            stretches = sorted(near, key=lambda each: each.distance(stamp, order))
        return next(((each.parent, place) for each in stretches if (place := each.at(stamp))), None)
