"""Reading requests, which anyone on the network may send. Limits are checked before any pixel is decoded."""

import math
from dataclasses import replace
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.geometry import nanoseconds
from rose_ros.limits import MAX_IMAGE_BYTES, MAX_TEXT_LENGTH, MAX_TOP_K, MAX_VIEWS
from rose_ros.nodes import bridge
from rose_ros.nodes.messages import read_box
from rose_ros.records import Near, Photo, Scope
from rose_ros.sources.photos import crop, photo_bytes, photo_from_message
from rose_ros.sources.sizes import LIMIT


def read_views(views: list[Any], boxes: list[Any]) -> list[Photo]:
    """Image and CompressedImage messages, each cut to its box if there are boxes."""
    if len(views) > MAX_VIEWS:
        raise RoseError(f"the request has {len(views)} views; the most is {MAX_VIEWS}")
    if boxes and len(boxes) != len(views):
        raise RoseError(f"the request has {len(boxes)} boxes for {len(views)} views; give none, or one for each")
    if (size := sum(map(photo_bytes, views))) > MAX_IMAGE_BYTES:
        raise RoseError(f"the views take {size / 1e6:,.0f} MB together when decoded; {LIMIT}")
    photos = [_photo(view) for view in views]
    for index, box in enumerate(map(read_box, boxes)):
        if any(box):
            photos[index] = crop(photos[index], box)
    return photos


def _photo(view: Any) -> Photo:
    opaque = bridge.bridges(view) and view.encoding not in ("rgba8", "bgra8")
    return Photo(bridge.decode(view)) if opaque else photo_from_message(view)


def read_scope(request: Any) -> Scope:
    since, until = nanoseconds(request.since) or None, nanoseconds(request.until) or None
    return Scope(since, until, read_text("camera", request.camera), read_text("robot", request.robot))


def read_search_scope(request: Any) -> Scope:
    point, radius, frame = request.near.point, request.radius, request.near.header.frame_id
    if not (radius or point.x or point.y or frame or request.run or request.near_object):
        return read_scope(request)
    if not (radius > 0 and math.isfinite(point.x + point.y + radius)):
        raise RoseError(f"near is {point.x:g}, {point.y:g} and radius is {radius:g}; give a point and metres above 0")
    near = Near(point.x, point.y, radius, read_text("near's frame", frame) or Near.frame, read_text("run", request.run))
    return replace(read_scope(request), near=replace(near, of_object=request.near_object))


def read_text(name: str, text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise RoseError(f"{name} has {len(text)} characters; the most is {MAX_TEXT_LENGTH}")
    return text


def read_count(name: str, count: int) -> int:
    if count > MAX_TOP_K:
        raise RoseError(f"{name} is {count}; the most is {MAX_TOP_K}")
    return count
