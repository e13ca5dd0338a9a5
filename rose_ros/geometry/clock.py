"""Whether a camera stamps on the same clock as the poses and the recorder, and if not, by how much it differs.

A message's lead is its stamp less its time of arrival. On one clock that is only the delay, a little below zero.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rose_ros.geometry.naming import is_world
from rose_ros.records import CALENDAR, SECOND

CAMERA_LEADS = -3 * SECOND // 2, SECOND // 4  # that are taken for the same clock
POSE_LEADS = -10 * SECOND, 2 * SECOND  # SLAM may take seconds, and AMCL dates its poses ahead
APART = 2 * SECOND  # from which two leads that are both large are of two clocks
TAI, GPS = 37 * SECOND, 18 * SECOND  # ahead of UTC
GPS_EPOCH = 315_964_800 * SECOND
ZONE = 1_800 * SECOND  # time zones differ by multiples of this
DELAY = 3 * SECOND // 10  # a lead this little short of a known offset is that offset
STEP = SECOND // 4  # by which a clock must have drifted before its correction follows
FORWARD, BACK = SECOND, 10 * SECOND  # changes of lead that are a jump; a shorter step back may be a stall
HISTORY, JUDGE_EVERY = 30 * SECOND, 5 * SECOND
WAIT, WAIT_STAMPS = SECOND, 3 * SECOND  # of arrivals or of stamps, before a suspect clock is judged
KEPT_LIVE = 120  # seconds of the poses' leads


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * SECOND + int(stamp.nanosec)


class Shift(NamedTuple):
    """What is added to a camera's stamp."""

    time: int = 0  # for the frame's time
    pose: int = 0  # to look its pose up

    def explain(self, camera: str) -> str:
        if self.time:
            offset = f"{abs(self.time) / SECOND:,.1f} s {'behind' if self.time > 0 else 'ahead of'}"
            return f"the stamps on {camera} are {offset} their time of arrival; they are corrected by that much"
        offset = f"{abs(self.pose) / SECOND:,.1f} s {'ahead of' if self.pose > 0 else 'behind'}"
        return f"the stamps of the poses are {offset} those on {camera}; poses are looked up with that offset"


class PoseClock:
    """The leads of the transforms that move the base, or failing those of the next best."""

    def __init__(self, base: str, bounded: bool) -> None:
        self._base, self._bounded = base, bounded
        self._rank = 0
        self._leads: dict[int, int] = {}  # the largest in each second of arrival

    def add_transforms(self, msg: Any, arrival: int) -> None:
        for link in msg.transforms:
            child = link.child_frame_id.rpartition("/")[2]
            in_world = is_world(link.header.frame_id) and not is_world(child)
            is_base = child == self._base or child.startswith("base")
            self._add(2 * in_world + 2 * is_base, nanoseconds(link.header.stamp), arrival)

    def add_pose(self, msg: Any, arrival: int, named: bool) -> None:
        self._add(5 if named else 1, nanoseconds(msg.header.stamp), arrival)

    def leads(self, arrival: int) -> list[int]:
        """Around that time, or else the nearest. Empty if no pose has been heard."""
        leads, second = self._leads, arrival // SECOND
        near = [leads[one] for one in range(second - 2, second + 3) if one in leads]
        return near if near or not leads else [leads[min(leads, key=lambda one: abs(one - second))]]

    def _add(self, rank: int, stamp: int, arrival: int) -> None:
        if rank < self._rank or not stamp:
            return
        if rank > self._rank:
            self._rank, self._leads = rank, {}
        second, lead = arrival // SECOND, stamp - arrival
        self._leads[second] = max(lead, self._leads.get(second, lead))
        if self._bounded and len(self._leads) > KEPT_LIVE:
            del self._leads[next(iter(self._leads))]


class CameraClock:
    """Follows one camera's leads. `pose_leads` is as `PoseClock.leads`."""

    def __init__(self, pose_leads: Callable[[int], Sequence[int]]) -> None:
        self.shift = Shift()
        self.in_doubt = False  # frames should wait, since `shift` may be about to change
        self._pose_leads = pose_leads
        self._seen: deque[tuple[int, int]] = deque(maxlen=2_000)  # stamp and arrival, since the last jump
        self._judged: int | None = None

    @property
    def lead(self) -> int:
        """That of the frame with the least delay."""
        return max((stamp - arrival for stamp, arrival in self._seen), default=0)

    def jumps(self, stamp: int, arrival: int) -> bool:
        """Whether a frame does not follow on from the last, so that `settle` and `restart` should come first."""
        if not self._seen:
            return False
        last, arrived = self._seen[-1]
        return stamp < last - SECOND or not -BACK < stamp - arrival - (last - arrived) < FORWARD

    def restart(self) -> None:
        self._seen.clear()

    def add(self, stamp: int, arrival: int) -> None:
        self._seen.append((stamp, arrival))
        while arrival - self._seen[0][1] > HISTORY:
            self._seen.popleft()
        if len(self._seen) == 1 and not self.in_doubt:
            # At the very start, the first poses may be on their way.
            early = self._judged is None and self._is_off() and not self._pose_leads(arrival)
            self._judged, found = arrival, self._find_shift()
            self.in_doubt = early or (any(found) and _differ(found, self.shift))
            self.shift = self.shift if any(found) else found
        elif self.in_doubt:
            if arrival - self._seen[0][1] >= WAIT or stamp - self._seen[0][0] >= WAIT_STAMPS:
                self.settle()
        elif abs(arrival - (self._judged or 0)) >= JUDGE_EVERY:
            self.settle()

    def settle(self) -> None:
        """Judges by the frames so far."""
        self.in_doubt = False
        if self._seen:
            self._judged, found = self._seen[-1][1], self._find_shift()
            if not any(found) or (_differ(found, self.shift) and self._keeps_pace()):
                self.shift = found

    def _is_off(self) -> bool:
        """A correction lasts until the clocks plainly agree, so that it does not come and go."""
        share = 2 if self.shift.time else 1
        return not CAMERA_LEADS[0] // share <= self.lead <= CAMERA_LEADS[1] // share

    def _find_shift(self) -> Shift:
        (stamp, arrival), lead = self._seen[-1], self.lead
        time = -_known_offset(lead) if self._is_off() else 0
        if not (poses := self._pose_leads(arrival)):
            # With nothing else to go by, an old date is that of a recording which is being played again.
            no_date = stamp < CALENDAR <= arrival
            return Shift(time, time) if no_date or 0 < lead < 2 * TAI or time == GPS_EPOCH - GPS else Shift()
        if any(POSE_LEADS[0] <= pose <= POSE_LEADS[1] for pose in poses):
            # A camera and poses that are equally late share a slow network, or a clock.
            alike = any(abs(lead - pose) < min(SECOND, abs(lead) // 2) for pose in poses)
            return Shift() if alike else Shift(time, time)
        if any(abs(lead - pose) < APART for pose in poses):  # a simulation, or a recording that is being played again
            return Shift()
        return Shift(time, time + _known_offset(max(poses)))

    def _keeps_pace(self) -> bool:
        """Whether stamps and arrivals advance alike. If not, arrivals say nothing: a bag was converted or sped up."""
        leads, span = [stamp - arrival for stamp, arrival in self._seen], self._seen[-1][1] - self._seen[0][1]
        half = len(leads) // 2
        return not half or abs(max(leads[:half]) - max(leads[half:])) < 3 * SECOND // 20 + span // 100


def _differ(one: Shift, other: Shift) -> bool:
    return any(abs(a - b) > STEP for a, b in zip(one, other, strict=True))


def _known_offset(lead: int) -> int:
    """`lead` with no delay in it, where it is that of a well-known clock."""
    zone = round(lead / ZONE) * ZONE
    known = TAI, GPS, -TAI, -GPS, GPS - GPS_EPOCH, *([zone] if 0 < abs(zone) <= 28 * ZONE else [])
    return next((offset for offset in known if 0 <= offset - lead <= DELAY), lead)
