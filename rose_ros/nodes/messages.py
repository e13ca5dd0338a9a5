"""Records to messages, and back for clients."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, PoseStamped
from numpy.typing import NDArray
from sensor_msgs.msg import Image, RegionOfInterest

from rose_ros import msg
from rose_ros.geometry import nanoseconds
from rose_ros.records import SECOND, Answer, Box, Clip, Example, Match, Place, Pose, Position, Sighting

if TYPE_CHECKING:
    from rose_ros.search.watch import Alert


def time_message(stamp: int) -> Time:
    seconds, rest = divmod(int(stamp), SECOND)
    return Time(sec=min(max(seconds, -(2**31)), 2**31 - 1), nanosec=rest)


def image_message(pixels: NDArray[np.uint8]) -> Image:
    """(height, width, 3 or 4), RGB or RGBA."""
    height, width, channels = pixels.shape
    encoding, data = "rgb8" if channels == 3 else "rgba8", array("B", pixels.tobytes())
    return Image(height=height, width=width, encoding=encoding, step=width * channels, data=data)


def roi_message(box: Box) -> RegionOfInterest:
    x, y, width, height = (max(0, int(value)) for value in box)
    return RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height)


def pose_message(pose: Pose, stamp: int) -> PoseStamped:
    result = PoseStamped()
    result.header.frame_id, result.header.stamp = pose.frame, time_message(stamp)
    p, q = result.pose.position, result.pose.orientation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = map(float, (*pose.position, *pose.orientation))
    return result


def clip_message(clip: Clip) -> Any:
    times = {name: time_message(getattr(clip, name)) for name in ("start", "end", "held_until")}
    return msg.Clip(id=clip.id, source=clip.source, camera=clip.camera, robot=clip.robot, open=clip.open, **times)


def alert_message(alert: "Alert") -> Any:
    result = msg.Sighting(object_name=alert.name, camera=alert.camera, confidence=float(alert.confidence))
    _write_sighting(result, alert.sighting)
    return result


def write_answer(response: Any, answer: Answer) -> None:
    response.verdict, response.seen, response.message = answer.verdict, answer.seen, answer.message
    response.clip_ids = [match.clip.id for match in answer.matches]
    response.matches = [_match_message(match) for match in answer.matches]
    response.places = list(map(_place_message, answer.places))
    response.searched = [msg.Span(start=time_message(start), end=time_message(end)) for start, end in answer.searched]


def _match_message(match: Match) -> Any:
    result = msg.Match(id=match.id, clip=clip_message(match.clip))
    result.error, result.confidence = float(match.error), float(match.confidence)
    result.seen, result.checked, result.has_sighting = bool(match.seen), bool(match.checked), bool(match.sighting)
    if match.sighting:
        _write_sighting(result, match.sighting)
    return result


def _write_sighting(target: Any, sighting: Sighting) -> None:
    """Match and Sighting have these fields in common."""
    target.stamp, target.last_seen = time_message(sighting.stamp), time_message(sighting.last_seen)
    target.roi = roi_message(sighting.box)
    target.image_width, target.image_height = map(int, sighting.size)
    if sighting.pose:
        target.has_pose, target.pose, target.run = True, pose_message(sighting.pose, sighting.stamp), sighting.pose.run
    if sighting.goal:
        # Stamp zero means "now" to TF. Its buffer would not reach back to the sighting.
        target.has_goal, target.goal = True, pose_message(sighting.goal, 0)
    if sighting.position:
        target.has_position = True
        _write_position(target, sighting.position, sighting.stamp)
    if sighting.picture:
        target.picture.header.stamp = target.stamp
        _write_picture(target, sighting.picture)
    target.picture_rotation = 90 * sighting.turns


def _write_picture(target: Any, jpeg: bytes) -> None:
    target.picture.format, target.picture.data = "jpeg", array("B", jpeg)


def example_message(example: Example) -> Any:
    result = msg.Example(rejected=example.rejected, match_id=example.match_id, sketch=example.sketch)
    result.taught = time_message(example.taught or 0)
    _write_picture(result, example.picture)
    return result


def _place_message(place: Place) -> Any:
    result = msg.Place(first_seen=time_message(place.first_seen), last_seen=time_message(place.last_seen))
    _write_position(result, place.position, place.last_seen)
    if place.goal:
        result.has_goal, result.goal = True, pose_message(place.goal, 0)
    result.gone, result.gone_since = place.gone_since is not None, time_message(place.gone_since or 0)
    return result


def _write_position(target: Any, position: Position, stamp: int) -> None:
    target.position, target.position_error, target.run = PointStamped(), position.error_m, position.run
    header, point = target.position.header, target.position.point
    header.frame_id, header.stamp, (point.x, point.y, point.z) = position.frame, time_message(stamp), position.point


def read_box(roi: RegionOfInterest) -> Box:
    return roi.x_offset, roi.y_offset, roi.width, roi.height


def read_answer(response: Any) -> Answer:
    searched = [(nanoseconds(span.start), nanoseconds(span.end)) for span in response.searched]
    matches, places = list(map(_read_match, response.matches)), list(map(_read_place, response.places))
    return Answer(response.verdict, response.message, matches, searched, places)


def read_clip(sent: Any) -> Clip:
    start, end, held_until = map(nanoseconds, (sent.start, sent.end, sent.held_until))
    return Clip(sent.id, sent.source, start, end, held_until, sent.camera, sent.robot, open=sent.open)


def read_example(sent: Any) -> Example:
    return Example(
        sent.rejected, sent.match_id, nanoseconds(sent.taught) or None, bytes(sent.picture.data), sent.sketch
    )


def _read_match(match: Any) -> Match:
    clip = read_clip(match.clip)
    sighting = Sighting(
        nanoseconds(match.stamp),
        nanoseconds(match.last_seen),
        read_box(match.roi),
        (match.image_width, match.image_height),
        _read_pose(match.pose, match.run) if match.has_pose else None,
        _read_pose(match.goal, match.run) if match.has_goal else None,
        bytes(match.picture.data),
        _read_position(match) if match.has_position else None,
        match.picture_rotation // 90,
    )
    return Match(
        clip, match.error, match.confidence, match.seen, match.checked, sighting if match.has_sighting else None
    )


def _read_place(place: Any) -> Place:
    first, last, gone = map(nanoseconds, (place.first_seen, place.last_seen, place.gone_since))
    goal = _read_pose(place.goal, place.run) if place.has_goal else None
    return Place(_read_position(place), first, last, goal, gone if place.gone else None)


def _read_position(source: Any) -> Position:
    point = source.position.point
    return Position(source.position.header.frame_id, source.run, (point.x, point.y, point.z), source.position_error)


def _read_pose(stamped: PoseStamped, run: str) -> Pose:
    p, q = stamped.pose.position, stamped.pose.orientation
    return Pose(stamped.header.frame_id, run, (p.x, p.y, p.z), (q.x, q.y, q.z, q.w))
