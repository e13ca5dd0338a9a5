"""An even sample of a span of footage, of a size that does not grow with the span, and what that leaves out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count as counter
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple, TypeVar

import numpy as np

from rose_ros import pixels
from rose_ros.cli.times import show_time
from rose_ros.memory import Memory
from rose_ros.memory.coverage import MAX_SPANS
from rose_ros.memory.moments import moments as moments_of
from rose_ros.pictures import Picture
from rose_ros.recording.keyframes import GAP
from rose_ros.records import CALENDAR, Clip, Keyframe, Pose, Scope, Span
from rose_ros.wording import count

T = TypeVar("T")

THUMBNAILS, SIDE = 120, 240  # at most, and their long side in px
CLIPS, POSES = 400, 8_000  # read for the path, and drawn on it
LANES, PATHS = 20, 6


@dataclass(frozen=True)
class Thumbnail:
    number: int
    clip: Clip
    stamp: int
    until: int  # the view stayed the same until then
    pose: Pose | None
    size: tuple[int, int]
    jpeg: bytes  # empty where no picture is kept


@dataclass(frozen=True)
class Lane:
    """One camera of one robot, or one file without dates."""

    name: str
    clips: int
    covered: list[Span]
    thumbnails: list[Thumbnail]  # in order of time

    def gap_before(self, index: int) -> int:
        """The time without footage since the thumbnail before, if that is a good part of the time between them."""
        if not index or len(self.covered) >= MAX_SPANS:
            return 0
        start, end = self.thumbnails[index - 1].until, self.thumbnails[index].stamp
        missing = end - start - sum(max(0, min(end, last) - max(start, first)) for first, last in self.covered)
        return missing if missing > max(GAP, (end - start) // 2) else 0


@dataclass(frozen=True)
class Overview:
    summary: str
    filters: str
    notes: list[str]
    lanes: list[Lane]
    paths: dict[tuple[str, str], list[list[Pose]]]  # by frame and run: stretches that were driven without a break


class _Key(NamedTuple):
    robot: str
    camera: str
    file: str  # only where times mean nothing without it, or there is no topic
    dated: bool


class _Moment(NamedTuple):
    clip: Clip
    index_in_clip: int
    keyframe: Keyframe
    until: int


def summarise(memory: Memory, scope: Scope) -> Overview:
    scope = memory.resolve(scope)
    clips, listing = _listed(memory, scope)
    groups: dict[_Key, list[Clip]] = defaultdict(list)
    for clip in clips:
        dated = clip.start >= CALENDAR
        groups[_Key(clip.robot, clip.camera, "" if dated and clip.camera else clip.source, dated)].append(clip)
    keys = sorted(list(groups)[:LANES], key=lambda key: (not key.dated, key))
    sampled = _shared([sorted(groups[key], key=lambda clip: clip.start) for key in keys], CLIPS)
    moments = [_moments(memory, scope, own) for own in sampled]

    numbers, several = counter(1), len({key.robot for key in keys}) > 1
    lanes = [
        Lane(
            _name(key, several),
            len(groups[key]),
            _covered(memory, listing, key, groups[key]),
            [_thumbnail(memory, next(numbers), moment) for moment in chosen],
        )
        for key, chosen in zip(keys, _shared(moments, THUMBNAILS), strict=True)
    ]
    paths = _paths(_shared([stretch for own in moments for stretch in _stretches(own)], POSES))

    shown, read, listed = next(numbers) - 1, sum(map(len, sampled)), sum(lane.clips for lane in lanes)
    blank = sum(not one.jpeg for lane in lanes for one in lane.thumbnails)
    unplaced = sum(not moment.keyframe.viewpoint.pose for own in moments for moment in own)
    notes = {
        f"left out {count(len(groups) - LANES, 'more source')} with {count(len(clips) - listed, 'clip')}; "
        "--camera picks one": len(groups) > LANES,
        "the thumbnails are an even sample, and things may have passed between them; "
        "a narrower time or place shows more": read < listed or shown < sum(map(len, moments)),
        "counts and blue bars take in the whole of every clip that may have passed the place": listing != scope,
        f"the path is drawn from {read:,} of {count(listed, 'clip')}": paths and read < listed,
        f"left out the paths of {count(len(paths) - PATHS, 'older run')}": len(paths) > PATHS,
        "keyframes without a pose are on no path": paths and unplaced,
        f"no picture is kept for {count(blank, 'keyframe')} of those shown": blank,
        f"a timeline shows only its {MAX_SPANS:,} longest stretches of footage": any(
            len(lane.covered) >= MAX_SPANS for lane in lanes
        ),
        f"skipped {count(len(memory.damaged), 'damaged clip')}; `rose check` names them": memory.damaged,
    }
    summary = f"{count(shown, 'keyframe')} from {count(listed, 'clip')}."
    if not clips:
        summary = "No footage is within the given time, camera or place." if memory.usage()[0] else "No footage."
    said = [*memory.left_out(scope), *(note for note, applies in notes.items() if applies)]
    return Overview(summary, _filters(scope), said, lanes, dict(list(paths.items())[:PATHS]))


def _listed(memory: Memory, scope: Scope) -> tuple[list[Clip], Scope]:
    """Its clips, newest first, and the scope that says which of their times count.

    Only a clip's keyframes tell whether and when it passed a place, so among many clips their bounding boxes stand in.
    """
    anywhere = replace(scope, near=None)
    if not scope.near or len(numbers := memory.around(scope, scope.near, None, -1, True)) <= CLIPS:
        return memory.clips(scope), scope
    catalogue = memory.catalogue(anywhere)
    spans = set(map(tuple, catalogue[2:, np.isin(catalogue[1], numbers)].T.tolist()))
    return [clip for clip in memory.clips(anywhere) if (clip.start, clip.held_until) in spans], anywhere


def _shared(groups: Sequence[list[T]], most: int) -> list[list[T]]:
    """Each group thinned evenly, to `most` items in all. A small group leaves the rest of its share to the others."""
    thinned: list[list[T]] = [[] for _ in groups]
    for done, n in enumerate(sorted(range(len(groups)), key=lambda n: len(groups[n]))):
        share = min(len(groups[n]), most // (len(groups) - done))
        thinned[n] = [groups[n][index] for index in np.linspace(0, len(groups[n]) - 1, share).round().astype(int)]
        most -= share
    return thinned


def _moments(memory: Memory, scope: Scope, clips: list[Clip]) -> list[_Moment]:
    """Their keyframes that are in scope, in order of time."""
    moments = (_Moment(clip, n, *held) for clip in clips for n, held in moments_of(memory, clip, scope).items())
    return sorted(moments, key=lambda moment: moment.keyframe.stamp)


def _covered(memory: Memory, scope: Scope, key: _Key, clips: list[Clip]) -> list[Span]:
    catalogue = memory.catalogue(scope)
    own = np.isin(catalogue[2], [clip.start for clip in clips])
    for camera in filter(None, (key.camera, key.file)):
        own &= np.isin(catalogue[1], memory.catalogue(Scope(camera=camera, robot=key.robot))[1])
    return memory.searched(scope, catalogue[:, own])


def _thumbnail(memory: Memory, number: int, moment: _Moment) -> Thumbnail:
    keyframe, data = moment.keyframe, memory.picture(moment.clip.id, moment.index_in_clip)
    picture = Picture(data) if data else None
    jpeg = pixels.to_jpeg(pixels.scale_down(picture.whole, SIDE)) if picture else b""
    size = picture.size if picture else keyframe.size
    return Thumbnail(number, moment.clip, keyframe.stamp, moment.until, keyframe.viewpoint.pose, size, jpeg)


def _stretches(moments: list[_Moment]) -> list[list[tuple[int, Pose]]]:
    """One lane's stamps and poses, cut at each gap in time, lack of a pose, and change of frame or run."""
    waits = [later.keyframe.stamp - one.until for one, later in zip(moments[:1] + moments, moments, strict=False)]
    poses = [moment.keyframe.viewpoint.pose for moment in moments]
    steps = zip(np.cumsum(np.greater(waits, GAP)).tolist(), poses, moments, strict=True)
    unbroken = groupby(steps, lambda step: (step[0], step[1] and (step[1].frame, step[1].run)))
    return [[(moment.keyframe.stamp, pose) for _, pose, moment in same if pose] for _, same in unbroken]


def _paths(stretches: list[list[tuple[int, Pose]]]) -> dict[tuple[str, str], list[list[Pose]]]:
    """The latest run first."""
    paths = defaultdict(list)
    for stretch in sorted(filter(None, stretches), key=lambda stretch: -stretch[-1][0]):
        paths[stretch[0][1].frame, stretch[0][1].run].append([pose for _, pose in stretch])
    return dict(paths)


def _name(key: _Key, with_robot: bool) -> str:
    file = PurePath(key.file).name if key.file != key.camera else ""
    return " ".join(filter(None, (f"{key.robot}:" if with_robot and key.robot else "", file, key.camera)))


def _filters(scope: Scope) -> str:
    near = scope.near
    given = [
        scope.since is not None and f"from {show_time(scope.since)}",
        scope.until is not None and f"until {show_time(scope.until)}",
        scope.camera and f"camera {scope.camera}",
        scope.robot and f"robot {scope.robot}",
        near and f"within {near.radius:g} m of {near.frame} ({near.x:g}, {near.y:g})",
    ]
    return ", ".join(text for text in given if isinstance(text, str) and text)
