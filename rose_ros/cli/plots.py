"""The geometry of the pages' timelines and path plots."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from rose_ros.cli.answers import show_source
from rose_ros.cli.overview import Lane, Overview, Thumbnail
from rose_ros.cli.times import show_time
from rose_ros.records import CALENDAR, Answer, Match, Place, Pose, Span

MARKS = 12  # matches that are not `seen` are marked only up to this rank
ROWS, APART = 4, 8.5  # of badges over a timeline, and the percent of its width that one takes on a narrow phone
SLOTS = 8  # thumbnails along a timeline
SIDE, MARGIN = 300, 24  # of a path plot, in its own units
BADGE, TILE = (20, 20), (44, 34)  # the room that a number and a thumbnail take there
CLEARANCE = 5  # between those and what they must not hide

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    rank: int
    seen: bool
    x: float
    y: float = 0.0
    heading: float | None = None  # degrees, clockwise from the right
    # Where its number or thumbnail stands, so as to hide no other; None without room. On a timeline, y is a row.
    label: Point | None = None


@dataclass(frozen=True)
class Axis:
    """Places are percentages of the width."""

    start: int
    end: int

    def at(self, stamp: int) -> float:
        return round(min(max((stamp - self.start) * 100 / max(self.end - self.start, 1), 0), 100), 2)

    def bars(self, spans: Iterable[Span]) -> list[tuple[float, float]]:
        """Left and width. Spans with no room between them are one bar."""
        edges: list[list[float]] = []
        for start, end in spans:
            if edges and self.at(start) <= edges[-1][1]:
                edges[-1][1] = max(edges[-1][1], self.at(end))
            else:
                edges.append([self.at(start), max(self.at(end), self.at(start) + 0.2)])
        return [(left, round(right - left, 2)) for left, right in edges]


@dataclass(frozen=True)
class Timeline:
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
    metres: float  # the scale bar
    bar: float
    marks: list[Mark]
    objects: list[tuple[float, float, float, bool]] = field(default_factory=list)  # x, y, its error, whether it is gone
    goals: list[tuple[float, float, float]] = field(default_factory=list)  # x, y, heading


def timelines(answer: Answer) -> list[Timeline]:
    """One for dated footage and one for videos, since they share no axis."""
    found = []
    for dated in (True, False):
        spans = [span for span in answer.searched if (span[0] >= CALENDAR) == dated]
        moments = [(rank, m, m.sighting.stamp if m.sighting else m.clip.start) for rank, m in _marked(answer)]
        moments = [moment for moment in moments if (moment[2] >= CALENDAR) == dated]
        if not (stamps := [stamp for span in spans for stamp in span] + [stamp for *_, stamp in moments]):
            continue
        axis, lanes = Axis(min(stamps), max(stamps)), defaultdict[str, list[Mark]](list)
        for rank, match, stamp in moments:
            marks, x = lanes[show_source(match.clip)], axis.at(stamp)
            taken = {one.label[1] for one in marks if one.label and abs(one.x - x) < APART}
            label = next(((x, row) for row in range(ROWS) if row not in taken), None)
            marks.append(Mark(rank, match.seen, x, label=label))
        found.append(Timeline(show_time(axis.start), show_time(axis.end), axis.bars(spans), dict(lanes)))
    return found


def axis_of(lane: Lane, lanes: Sequence[Lane]) -> Axis:
    """Lanes with dates share one axis. Each of the others has its own."""

    def stamps(one: Lane) -> list[int]:
        return [stamp for span in one.covered for stamp in span] or [each.stamp for each in one.thumbnails] or [0]

    alike = [one for one in lanes if one is lane or min(stamps(one)[0], stamps(lane)[0]) >= CALENDAR]
    return Axis(min(stamps(one)[0] for one in alike), max(stamps(one)[-1] for one in alike))


def strip(lane: Lane, axis: Axis) -> list[Thumbnail | None]:
    """For each equal part of the axis, the picture from within it that is nearest to its middle."""
    chosen = []
    for slot in range(SLOTS):
        offsets = {abs(axis.at(one.stamp) * SLOTS / 100 - slot - 0.5): one for one in lane.thumbnails if one.jpeg}
        chosen.append(offsets[min(offsets)] if offsets and min(offsets) <= 0.5 else None)
    return chosen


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


def overview_plans(overview: Overview) -> list[Plan]:
    """Their marks are thumbnails, by number."""
    found = []
    for key, stretches in overview.paths.items():
        shown = [
            (one, one.pose)
            for lane in overview.lanes
            for one in lane.thumbnails
            if one.pose and (one.pose.frame, one.pose.run) == key
        ]
        poses = [pose for stretch in stretches for pose in stretch] + [pose for _, pose in shown]
        view = _FromAbove([pose.position for pose in poses], margin=MARGIN + TILE[1])
        marks = [Mark(one.number, bool(one.jpeg), *view.at(pose.position)) for one, pose in shown]
        # Beside the path and not on it, and for marks that are far apart first.
        busy = {(round(x), round(y)) for x, y in (view.at(pose.position) for pose in poses)}
        pictured = _labelled(_farthest_first([mark for mark in marks if mark.seen]), TILE, busy, (0.8, 1.2))
        found.append(view.plan(*key, stretches, pictured + [mark for mark in marks if not mark.seen]))
    return found


class _FromAbove:
    """Fits points of one frame and run into a plot."""

    def __init__(self, points: Sequence[Sequence[float]], margin: float = MARGIN) -> None:
        flat = np.array(points)[:, :2]
        self._extent = max(float(np.ptp(flat, axis=0).max()), 2.0)
        self._x, self._y = ((flat.min(axis=0) + flat.max(axis=0)) / 2).tolist()
        self.scale = (SIDE - 2 * margin) / self._extent

    def at(self, point: Sequence[float]) -> Point:
        x, y = (point[0] - self._x) * self.scale, (self._y - point[1]) * self.scale
        return round(SIDE / 2 + x, 1), round(SIDE / 2 + y, 1)

    def plan(self, frame: str, run: str, stretches: Sequence[Sequence[Pose]], marks: list[Mark]) -> Plan:
        metres = 10 ** math.floor(math.log10(self._extent / 2))
        line = "".join(self._line(stretch) for stretch in stretches if stretch)
        return Plan(frame, run, line, metres, round(metres * self.scale, 1), marks)

    def _line(self, poses: Sequence[Pose]) -> str:
        trail = np.array([self.at(pose.position) for pose in poses])
        steps = np.linalg.norm(np.diff(trail, axis=0, prepend=trail[:1]), axis=1)
        # A leap is a pause or another camera's clip, not a way that the robot took.
        leap = max(5 * float(np.median(steps)), 2 * self.scale)
        return "".join(
            f"M{x},{y}h0" if index == 0 or step > leap else f"L{x},{y}"
            for index, ((x, y), step) in enumerate(zip(trail.tolist(), steps, strict=True))
        )


def _marked(answer: Answer) -> list[tuple[int, Match]]:
    return [(rank, match) for rank, match in enumerate(answer.matches, 1) if match.seen or rank <= MARKS]


def _plan(sightings: list[tuple[int, bool, Pose, Pose | None]], path: list[Pose], found: list[Place]) -> Plan:
    wanted = [place.goal for place in found if place.goal and place.gone_since is None]
    poses = [pose for _, _, pose, _ in sightings] + path + wanted
    view = _FromAbove([pose.position for pose in poses] + [place.position.point for place in found])
    marks = [
        Mark(rank, seen, *view.at(pose.position), _heading(goal) if goal else None)
        for rank, seen, pose, goal in sightings
    ]
    objects = [
        (*view.at(one.position.point), round(max(4, one.position.error_m * view.scale), 1), one.gone_since is not None)
        for one in found
    ]
    goals = [(*view.at(goal.position), _heading(goal)) for goal in wanted]
    busy = [(x, y) for x, y, *_ in (*objects, *goals)] + [(mark.x, mark.y) for mark in marks]
    plan = view.plan(poses[0].frame, poses[0].run, [path], _labelled(marks, BADGE, busy, (1.1, 1.8, 2.5)))
    return replace(plan, objects=objects, goals=goals)


def _heading(goal: Pose) -> float:
    return round(-math.degrees(goal.yaw), 1)


def _labelled(marks: list[Mark], size: Point, busy: Iterable[Point], reaches: Sequence[float]) -> list[Mark]:
    """Each in turn gets the nearest room of `size` that has no `busy` point and no other label, so many sizes away."""
    turns = np.arange(12) * np.pi / 6
    offsets = np.array([(reach * np.sin(turn), -reach * np.cos(turn)) for reach, turn in product(reaches, turns)])
    points, labels, labelled = np.array(list(busy)) / size, np.zeros((0, 2)), []
    for mark in marks:
        places = np.divide((mark.x, mark.y), size) + offsets
        places = places[((places >= 0.5) & (places <= np.divide(SIDE, size) - 0.5)).all(axis=1)]
        for others, room in (labels, 1.02), (points, 0.5 + CLEARANCE / size[0]):
            places = places[(np.abs(places[:, None] - others).max(axis=2) >= room).all(axis=1)]
        labels = np.vstack([labels, places[:1]])
        labelled.append(replace(mark, label=next(((x, y) for x, y in (places * size).round(1).tolist()), None)))
    return labelled


def _farthest_first(marks: list[Mark]) -> list[Mark]:
    points, distances, order = np.array([(mark.x, mark.y) for mark in marks]), np.full(len(marks), np.inf), []
    for _ in marks:
        order.append(next_one := int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(points - points[next_one], axis=1))
        distances[next_one] = -1
    return [marks[n] for n in order]
