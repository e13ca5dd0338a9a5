"""The TF tree: its links over time, and the chains from a frame upwards."""

from typing import Any

from rose_ros.geometry import naming
from rose_ros.geometry.rigid import Rigid
from rose_ros.geometry.track import Track, Values

MAX_FRAMES = 2_000  # detectors can name a new frame for each thing that they see

Link = tuple[str, Rigid]  # a parent frame, and the place in it
Chain = dict[str, Rigid]  # a frame's place in itself, its parent, and so on upwards
Anchor = tuple[str, Rigid, Chain]  # a frame that does not move with the robot, a chain's place in it, and the chain
Moment = tuple[int, int]  # a stamp, and a message's place in its bag: see Track


class Tree:
    """`history` is as a Track's."""

    def __init__(self, map_frame: str, base_frame: str, history: int | None) -> None:
        self.map, self.base, self._history = map_frame, base_frame, history
        self.fixed: dict[str, Link] = {}  # by child frame
        self.moving: dict[str, Track] = {}

    def add_fixed(self, parent: str, child: str, values: Values) -> None:
        _make_room(self.fixed, child)
        self.fixed[child] = parent, Rigid(values[:3], values[3:])

    def add_moving(self, parent: str, child: str, values: Values, stamp: int, order: int) -> None:
        _make_room(self.moving, child)
        self.moving[child] = track = self.moving.pop(child, None) or Track(self._history)
        track.add(parent, stamp, values, order)

    def frames(self) -> set[str]:
        parents = (parent for track in self.moving.values() for parent in track.parents)
        return {*self.fixed, *self.moving, *parents, *(parent for parent, _ in self.fixed.values())}

    def chain(self, frame: str, at: Moment) -> Chain:
        """Upwards as far as the links are fresh."""
        chain = {frame: Rigid()}
        while True:
            link = self.link(self.moving.get(frame), at) or self.fixed.get(frame)
            if not link or link[0] in chain:
                return chain
            chain[link[0]] = link[1] @ chain[frame]
            frame = link[0]

    def link(self, track: Track | None, at: Moment) -> Link | None:
        """Of rival parents always the same one: the map, or one that leads further, or one that stands still."""

        def rank(link: Link) -> tuple[bool, bool, bool, str]:
            parent = link[0]
            return parent == self.map, parent in self.moving or parent in self.fixed, naming.is_world(parent), parent

        return max(track.at(*at), key=rank, default=None) if track else None

    def anchor(self, chain: Chain, at: Moment) -> Anchor | None:
        """In the map, or else at the top of the chain."""
        if len(chain) == 1:
            return None
        if place := between(self.chain(self.map, at), chain):
            return self.map, place, chain
        *below, top = chain
        # A place on the robot's own body would read as "at the origin" for ever.
        on_robot = top == self.base or top.rpartition("/")[2].startswith("base")
        moves_in_root = top not in self.moving and any(frame in self.moving for frame in below)
        return (top, chain[top], chain) if not on_robot and (naming.is_world(top) or moves_in_root) else None

    def chains(self, camera: str, frame_id: str, stated: str, at: Moment, alone: bool) -> tuple[Chain, Chain]:
        """Of the camera and the base. Where TF lacks a name, the one frame that it can mean stands in.

        `stated` is the frame that the camera's CameraInfo names, and `alone` is as in `Locator.viewpoint`.
        """
        frames, base = self.frames(), self.base
        if frame_id not in frames:
            found = [stated] if alone and stated in frames else naming.cameras(frame_id, frames)
            frame_id = found[0] if len(found) == 1 else frame_id
        lens = self.chain(frame_id, at)
        if base not in frames:
            # The one that carries the camera; never another robot's, which shares only the world with this camera.
            found = [frame for frame in lens if naming.bases(base, [frame], ())][-1:] or [
                frame
                for frame in naming.bases(base, frames, (camera, frame_id))
                if not self._is_world(next((up for up in self.chain(frame, at) if up in lens), ""))
            ]
            if alone and not found and frame_id not in frames and len(bodies := self._bodies()) == 1:
                if "optical" in bodies[0]:
                    return self.chain(bodies[0], at), {base: Rigid()}
                found = bodies
            base = found[0] if len(found) == 1 else base
        return lens, self.chain(base, at)

    def _bodies(self) -> list[str]:
        """The frames that move through a world and are a camera or carry something. A detected thing does neither."""
        carriers = {parent for parent, _ in self.fixed.values()}
        return [
            frame
            for frame, track in self.moving.items()
            if not self._is_world(frame) and any(map(self._is_world, track.parents))
            if frame in carriers or "optical" in frame or "cam" in frame
        ]

    def _is_world(self, frame: str) -> bool:
        return frame == self.map or naming.is_world(frame)


def between(parent: Chain, child: Chain) -> Rigid | None:
    """The child's place in the parent, through their nearest common ancestor."""
    return next((parent[frame].inverse() @ place for frame, place in child.items() if frame in parent), None)


def _make_room(links: dict[str, Any], child: str) -> None:
    if len(links) >= MAX_FRAMES and child not in links:
        del links[next(iter(links))]  # the longest silent
