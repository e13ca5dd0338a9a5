"""The geometry of the page's timelines and path plots."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.cli.answers import show_source
from rose_ros.cli.times import show_time
from rose_ros.records import CALENDAR, Answer, Match, Place, Pose

MARKS = 12  # matches that are not `seen` are marked only up to this rank
SIDE, MARGIN = 300, 24  # of a path plot, in its own units


@dataclass(frozen=True)
class Mark:
    rank: int
    seen: bool
    x: float
    y: float = 0.0
    heading: float | None = None  # degrees, clockwise from the right


@dataclass(frozen=True)
class Timeline:
    """Places are percentages of the width."""

    start: str
    end: str
    searched: list[tuple[float, float]]  # left and width
    lanes: dict[str, list[Mark]]  # by source


@dataclass(frozen=True)
class Plan:
    """One frame and run from above: x to the right, y up."""

    frame: str
    run: str
    line: str  # an SVG path
    marks: list[Mark]
    objects: list[tuple[float, float, float, bool]]  # x, y, the radius of the error, and whether it is gone
    metres: float  # the scale bar
    bar: float


def timelines(answer: Answer) -> list[Timeline]:
    """One for dated footage and one for videos, since they share no axis."""
    found = []
    for dated in (True, False):
        spans = [span for span in answer.searched if (span[0] >= CALENDAR) == dated]
        moments = [(rank, m, m.sighting.stamp if m.sighting else m.clip.start) for rank, m in _marked(answer)]
        moments = [moment for moment in moments if (moment[2] >= CALENDAR) == dated]
        if not (stamps := [stamp for span in spans for stamp in span] + [stamp for *_, stamp in moments]):
            continue
        start, scale = min(stamps), 100 / max(max(stamps) - min(stamps), 1)
        lanes = defaultdict(list)
        for rank, match, stamp in moments:
            lanes[show_source(match.clip)].append(Mark(rank, match.seen, round((stamp - start) * scale, 2)))
        bars = [(round((a - start) * scale, 2), round(max((b - a) * scale, 0.2), 2)) for a, b in spans]
        found.append(Timeline(show_time(start), show_time(max(stamps)), bars, dict(lanes)))
    return found


def plans(answer: Answer, path: Sequence[Pose]) -> list[Plan]:
    """One for each frame and run with a sighting: places in different ones never share a plot."""
    groups = defaultdict(list)
    for rank, match in _marked(answer):
        if match.sighting and (pose := match.sighting.pose):
            groups[pose.frame, pose.run].append(
                (rank, match.seen, pose, None if match.sighting.position else match.sighting.goal)
            )
    return [
        _plan(
            sightings,
            [pose for pose in path if (pose.frame, pose.run) == key],
            [place for place in answer.places if (place.position.frame, place.position.run) == key],
        )
        for key, sightings in groups.items()
    ]


def _marked(answer: Answer) -> list[tuple[int, Match]]:
    return [(rank, match) for rank, match in enumerate(answer.matches, 1) if match.seen or rank <= MARKS]


def _plan(sightings: list[tuple[int, bool, Pose, Pose | None]], path: list[Pose], found: list[Place]) -> Plan:
    poses = path + [pose for _, _, pose, _ in sightings]
    points = np.array([pose.position[:2] for pose in poses] + [place.position.point[:2] for place in found])
    extent = max(float(np.ptp(points, axis=0).max()), 2.0)
    scale = (SIDE - 2 * MARGIN) / extent
    points = ((points - (points.min(axis=0) + points.max(axis=0)) / 2) * (scale, -scale) + SIDE / 2).round(1)
    trail, places = points[: len(path)], points[len(path) : len(poses)].tolist()
    steps = np.linalg.norm(np.diff(trail, axis=0, prepend=trail[:1]), axis=1)
    # A leap is a pause or another camera's clip, not a way that the robot took.
    leap = max(5 * float(np.median(steps)), 2 * scale) if path else 0
    line = "".join(
        f"M{x},{y}h0" if index == 0 or step > leap else f"L{x},{y}"
        for index, ((x, y), step) in enumerate(zip(trail.tolist(), steps, strict=True))
    )
    marks = [
        Mark(rank, seen, x, y, round(-math.degrees(2 * math.atan2(*goal.orientation[2:])), 1) if goal else None)
        for (rank, seen, _, goal), (x, y) in zip(sightings, places, strict=True)
    ]
    objects = [
        (x, y, round(max(4, place.position.error_m * scale), 1), place.gone_since is not None)
        for place, (x, y) in zip(found, points[len(poses) :].tolist(), strict=True)
    ]
    metres = 10 ** math.floor(math.log10(extent / 2))
    return Plan(poses[0].frame, poses[0].run, line, marks, objects, metres, round(metres * scale, 1))
