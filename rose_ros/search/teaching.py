"""Teaching an object: its views, the look-alikes that are not it, and where each of those came from."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rose_ros import pixels
from rose_ros.errors import RoseError
from rose_ros.features.dino import rejections, templates
from rose_ros.features.dino.sketches import sketch, sketched
from rose_ros.features.protocol import REJECTED, FrontEnd, Query, rejected_in
from rose_ros.limits import MAX_REJECTIONS
from rose_ros.memory import Memory
from rose_ros.records import Arrays, Example, Photo
from rose_ros.search.references import MissingError, Reference

NOTES = "notes"  # JSON: for each view by its key, and each look-alike by its match, the match and when it was taught
PICTURE_SIDE = 224  # px


class Lessons:
    """All that a name has been taught. Nothing is stored before `save`, and `front_end` is called only to learn."""

    def __init__(self, memory: Memory, front_end: Callable[[], FrontEnd], arrays: Arrays) -> None:
        self._memory, self._front_end = memory, front_end
        self._notes = json.loads(arrays[NOTES].tobytes()) if NOTES in arrays else {}
        own = {key: array for key, array in arrays.items() if key != NOTES and not key.startswith(REJECTED)}
        self._query = Query.from_arrays(own) if own else None
        self._rejected = rejected_in(arrays)

    def add(self, photos: Sequence[Photo], match: Reference | None = None) -> None:
        """A match that was rejected is so no longer."""
        before, new = self._views(), self._describe(photos, match)
        self._query = self._front_end().join(self._query, new) if self._query else new
        for key in self._views().keys() - before.keys():
            self._notes[key] = str(match or ""), time.time_ns()
        for key in [key for key in self._rejected if match and match.is_same(Reference.parse(key))]:
            del self._rejected[key], self._notes[key]

    def reject(self, match: Reference) -> None:
        for key, (text, _) in self._notes.items():
            if text and match.is_same(Reference.parse(text)):
                if key in self._rejected:
                    return
                raise RoseError(f"the match {match} was taught as this object; teach the object anew, with replace")
        if len(self._rejected) >= MAX_REJECTIONS:
            raise RoseError(f"{MAX_REJECTIONS} look-alikes are rejected already, which is the most")
        self._rejected[str(match)] = self._describe([match.view(self._memory)], match)
        self._notes[str(match)] = str(match), time.time_ns()

    def save(self, name: str) -> None:
        assert self._query
        notes = {NOTES: np.frombuffer(json.dumps(self._notes).encode(), np.uint8)}
        self._memory.objects.put(name, self._query.to_arrays() | rejections.to_arrays(self._rejected) | notes)

    def examples(self) -> list[Example]:
        """A match's picture is its keyframe's, and goes when that does."""
        views = self._views() | {key: one for key, query in self._rejected.items() for one in sketched(query).values()}
        found = []
        for key, view in views.items():
            text, taught = self._notes.get(key, ("", None))
            photo = self._stored_view(text)
            picture = pixels.to_jpeg(pixels.scale_down((photo or sketch(view)).image, PICTURE_SIDE))
            found.append(Example(key in self._rejected, text, taught, picture, photo is None))
        return found

    def _stored_view(self, match: str) -> Photo | None:
        try:
            return Reference.parse(match).view(self._memory) if match else None
        except MissingError:
            return None

    def _describe(self, photos: Sequence[Photo], match: Reference | None) -> Query:
        query = self._front_end().query(photos)
        return replace(query, templates=templates.as_recorded(query.templates)) if match else query

    def _views(self) -> dict[str, templates.Template]:
        return sketched(self._query) if self._query else {}
