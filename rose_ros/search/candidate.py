"""One clip on its way from a reconstruction error to a match."""

from functools import cached_property

from rose_ros import pixels
from rose_ros.features.protocol import Query
from rose_ros.geometry import goal
from rose_ros.geometry.positions import View
from rose_ros.memory import Memory
from rose_ros.memory.moments import moments
from rose_ros.models.protocol import ClipModel
from rose_ros.pictures import Picture
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Area, Keyframe, Scope, Sighting
from rose_ros.search.ranking import Ranked
from rose_ros.search.spots import Least, Spot, SpotFinder
from rose_ros.search.verifying import Lead

BOX_MARGIN = 1.3  # areas are measured to hold the object's core, and its outline lies this much further out


def sighting_at(keyframe: Keyframe, last_seen: int, area: Area, picture: Picture | None, sharp: bool) -> Sighting:
    """`area` is in the upright frame. A `sharp` picture has the zoomed windows in it, and takes longer."""
    size, view = keyframe.size, keyframe.viewpoint
    box = pixels.frame_box(pixels.turn_area(area, -view.turns), size, BOX_MARGIN)
    jpeg = pixels.to_jpeg(picture.render((0, 0, *picture.size)) if sharp else picture.whole) if picture else b""
    return Sighting(keyframe.stamp, last_seen, box, size, view.pose, goal(view, box, size), jpeg, turns=view.turns)


class Candidate:
    """Keeps neither atoms nor pixels, since a search may go through thousands of clips."""

    def __init__(self, ranked: Ranked, memory: Memory, model: ClipModel, scope: Scope) -> None:
        self.clip, self.error, self.number = ranked.clip, ranked.error, ranked.number
        self._memory, self._model, self._scope = memory, model, scope
        self.leads: list[Lead] = []
        self._views: dict[tuple[int, Area], View | None] = {}

    @cached_property
    def keyframes(self) -> dict[int, tuple[Keyframe, int]]:
        """Those in scope, by index, each with the time until which the view stayed the same."""
        return moments(self._memory, self.clip, self._scope)

    def is_zoomed(self, keyframe: int) -> bool:
        stored = self._memory.arrays([self.number]).values()
        return all("zoomed" in arrays and keyframe in arrays["zoomed"][:, 0] for _, arrays in stored)

    def spots(self, query: Query, groups: list[list[int]] | None = None, least: Least | None = None) -> list[Spot]:
        """The best in each group of keyframes; by default, in all as one. Empty if the clip has just been deleted."""
        groups = [list(self.keyframes)] if groups is None else groups
        stored = self._memory.arrays([self.number]) if any(groups) else {}
        finders = [SpotFinder(AtomMap.of_clip(self._model, arrays), query) for _, arrays in stored.values()]
        return [spot for finder in finders for group in groups for spot in finder.best(group, least)]

    def view(self, lead: Lead) -> View | None:
        if (key := (lead.spot.keyframe, lead.look.area)) not in self._views:
            self._views[key] = View.of(self.keyframes[key[0]][0].viewpoint, key[1])
        return self._views[key]

    def picture(self, keyframe: int) -> Picture | None:
        """None where none is kept."""
        data = self._memory.picture(self.clip.id, keyframe)
        return Picture(data) if data else None

    def sighting(self, keyframe: int, area: Area, picture: Picture | None = None, sharp: bool = False) -> Sighting:
        return sighting_at(*self.keyframes[keyframe], area, picture, sharp)
