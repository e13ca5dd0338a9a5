"""Keeps count of one camera's frames, and tries a few of them, to say afterwards what served and what did not."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np

from rose_ros.errors import RoseError
from rose_ros.pixels import size_of
from rose_ros.records import Frame, Viewpoint
from rose_ros.sources.feed import Feed
from rose_ros.sources.footage import Account

PROBES = 32  # frames, at most, spread evenly
PAUSE = 50  # periods; a longer gap is no loss of frames


class Tally:
    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self.sample: Frame | None = None  # the last that was kept as a probe
        self._stamps = array("d")
        self._probes: list[Callable[[], Viewpoint]] = []
        self._every = 1

    def add(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if len(self._stamps) % self._every == 0:
                self.sample = frame
                self._probes.append(frame.locate)
            if len(self._probes) > PROBES:
                self._probes, self._every = self._probes[::2], 2 * self._every
            self._stamps.append(frame.stamp / 1e9)

    def account(self, pose_topic: str = "") -> Account:
        """`pose_topic` is the one that serves where TF does not."""
        feed, views, problems, depth_fault = self.feed, [], Counter[str](), ""
        sources: dict[tuple[str, str], None] = {}
        for locate in self._probes:
            views.append(view := locate())
            if view.pose:
                sources["TF" if feed.fix.by_tf else pose_topic, view.pose.frame] = None
            problems.update(filter(None, [feed.pose_problem]))
            depth_fault = depth_fault or (feed.pairing.fault if feed.pairing else "")
        size, problem = self._try_sample()
        rate, missing = self._pace()

        def share(has: Callable[[Viewpoint], object]) -> float:
            return sum(bool(has(view)) for view in views) / max(1, len(views))

        return Account(
            feed.topic,
            form=feed.form,
            size=size,
            problem=problem,
            frames=len(self._stamps),
            rate=rate,
            missing=missing,
            lead=feed.clock.lead,
            clock=feed.clock.shift.explain(feed.topic) if any(feed.clock.shift) else "",
            pose_sources=tuple(sources),
            placed=share(lambda view: view.pose),
            aimed=share(lambda view: view.camera),
            pose_problem=max(problems, key=problems.__getitem__, default=""),
            calibrated=any(view.intrinsics for view in views),
            turns=max(range(4), key=[view.turns for view in views].count),
            depth_topic=feed.pairing.topic if feed.pairing else "",
            measured=share(lambda view: view.depth),
            depth_fault=depth_fault,
        )

    def _try_sample(self) -> tuple[tuple[int, int] | None, str]:
        if self.feed.awaits_keyframe:
            return None, "its video has no keyframe that can be decoded; have the encoder send one every second or two"
        try:
            return size_of(self.sample.decode()) if self.sample else None, ""
        except RoseError as error:
            return None, str(error)

    def _pace(self) -> tuple[float, int]:
        """Frames a second, and how many are missing from the gaps."""
        gaps = np.diff(self._stamps)
        if not len(gaps := gaps[gaps > 0]):
            return 0.0, 0
        periods = np.rint(gaps / np.median(gaps))
        running = periods < PAUSE
        return float(1 / gaps[running].mean()), int((periods[running] - 1).clip(0).sum())
