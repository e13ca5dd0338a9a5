"""One clip on its way from a reconstruction error to a match."""

from collections.abc import Iterator
from functools import cached_property

from rose_ros import pixels
from rose_ros.features.dino.verifier import Look
from rose_ros.features.protocol import Query
from rose_ros.geometry import goal
from rose_ros.memory import Memory, in_scope
from rose_ros.models.protocol import ClipModel
from rose_ros.recording.atom_map import atom_map_of
from rose_ros.records import SECOND, Area, Image, Keyframe, Scope, Sighting
from rose_ros.search.ranking import Ranked
from rose_ros.search.spots import Spot, SpotFinder

BOX_MARGIN = 1.3  # areas are measured to hold the object's core, and its outline lies this much further out


def sighting_at(keyframe: Keyframe, last_seen: int, area: Area, image: Image | None) -> Sighting:
    box, view = pixels.frame_box(area, keyframe.size, BOX_MARGIN), keyframe.viewpoint
    picture = b"" if image is None else pixels.to_jpeg(image)
    return Sighting(keyframe.stamp, last_seen, box, keyframe.size, view.pose, goal(view, box, keyframe.size), picture)


class Candidate:
    """Reads and works out only what it is asked for, since most candidates are never more than an error."""

    def __init__(self, ranked: Ranked, memory: Memory, model: ClipModel, query: Query, scope: Scope) -> None:
        self.clip, self.arrays, self.error = ranked.clip, ranked.arrays, ranked.error
        self._memory, self._model, self._query, self._scope = memory, model, query, scope
        self.look: Look | None = None
        self._images: dict[int, Image | None] = {}

    @cached_property
    def _finder(self) -> SpotFinder:
        return SpotFinder(atom_map_of(self._model, self.arrays), self._query)

    @cached_property
    def _keyframes(self) -> dict[int, tuple[Keyframe, int]]:
        """Those in scope, by index, each with the time until which the view stayed the same."""
        stored = self._memory.keyframes(self.clip.id)  # an open clip may have gained some since it was ranked
        # A change is noticed within a second, so a longer wait for the next keyframe means that nothing changed.
        ends = [keyframe.stamp - 3 * SECOND // 2 for keyframe in stored[1:]] + [self.clip.held_until]
        held = [(keyframe, max(keyframe.stamp, end)) for keyframe, end in zip(stored, ends, strict=False)]
        return {n: one for n, one in enumerate(held[: self._finder.keyframes]) if in_scope(self._scope, *one)}

    @cached_property
    def spot(self) -> Spot | None:
        """None if no keyframe is in scope, or the clip has just been deleted."""
        return self._finder.best(list(self._keyframes)) if self._keyframes else None

    @property
    def last_seen(self) -> int:
        return self._keyframes[self.spot.keyframe][1] if self.spot else self.clip.start

    def later_spots(self, slack: float) -> Iterator[Spot]:
        """In the keyframes after `spot`, newest first: those that score within `slack` of it."""
        if best := self.spot:
            later = (self._finder.within(n) for n in reversed(self._keyframes) if n > best.keyframe)
            yield from (spot for spot in later if spot.score > best.score - slack)

    def sighting(self, with_picture: bool) -> Sighting | None:
        if (spot := self.spot) is None:
            return None
        image = self.image(spot) if with_picture else None
        return sighting_at(*self._keyframes[spot.keyframe], (self.look or spot).area, image)

    def image(self, spot: Spot) -> Image | None:
        """None where no picture is kept."""
        if spot.keyframe not in self._images:
            picture = self._memory.picture(self.clip.id, spot.keyframe)
            self._images[spot.keyframe] = pixels.unpack(picture) if picture else None
        return self._images[spot.keyframe]
