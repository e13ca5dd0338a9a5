"""One camera's events on their way to the worker."""

from dataclasses import replace

from rose_ros.recording.keyframes import Cut, Event, Hold, Shot


class Backlog:
    """Holds at most `limit` keyframes. Past that it thins them evenly, and keeps the newest.

    The event after a dropped keyframe says so. Not thread-safe.
    """

    def __init__(self, limit: int) -> None:
        self.dropped = 0
        self._limit = limit
        self._events: list[tuple[int, Event]] = []  # each with the number of keyframes up to it; stamps can jump
        self._added = 0
        self._taken = 0

    def __bool__(self) -> bool:
        return bool(self._events)

    @property
    def keyframes(self) -> int:
        return sum(isinstance(event, Shot) for _, event in self._events)

    def add(self, event: Event) -> None:
        self._added += isinstance(event, Shot)
        if isinstance(event, Hold) and self._events and isinstance(self._events[-1][1], Hold):
            self._events.pop()
        self._events.append((self._added, event))
        if self.keyframes > self._limit:
            numbers = [self._taken] + [number for number, event in self._events if isinstance(event, Shot)]
            gaps = {numbers[i]: numbers[i + 1] - numbers[i - 1] for i in range(1, len(numbers) - 1)}
            self._drop({min(gaps, key=gaps.__getitem__)})

    def drop_keyframes(self) -> None:
        self._drop({number for number, event in self._events if isinstance(event, Shot)})

    def take(self) -> list[Event]:
        """The events up to and including the next keyframe."""
        taken: list[Event] = []
        while self._events and not (taken and isinstance(taken[-1], Shot)):
            self._taken, event = self._events.pop(0)
            taken.append(event)
        return taken

    def _drop(self, numbers: set[int]) -> None:
        self.dropped += len(numbers)
        kept: list[tuple[int, Event]] = []
        missed = None
        for number, event in self._events:
            # A Hold speaks of the keyframe before it, so it goes with it. So does the Cut of a clip left with none.
            goes = kept and not isinstance(kept[-1][1], Shot) if isinstance(event, Cut) else number in numbers
            if not isinstance(event, Hold):
                missed = event.missed if missed is None else missed
                if not goes:
                    event, missed = replace(event, missed=missed), None
                elif isinstance(event, Shot) and missed is None:
                    missed = event.stamp
            if not goes:
                kept.append((number, event))
        self._events = kept
