"""A camera at a known place: from the image to the world, and back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rose_ros.geometry.distortion import Coefficients, Reals, distort, undistort
from rose_ros.geometry.rigid import rotate
from rose_ros.records import Viewpoint

__all__ = ["Lens", "Reals"]

NUDGE = 1e-3  # of a slope


@dataclass(frozen=True)
class Lens:
    """Places are fractions of the upright image's width and height. Depth is along the optical axis, in metres."""

    world: tuple[str, str]  # frame and run
    origin: Reals  # (3,)
    axes: Reals  # (3, 3): the source's right, down and ahead in the world
    focal: Reals  # (2,), in the source
    centre: Reals  # (2,), in the source
    distortion: Coefficients = ()
    turns: int = 0

    @classmethod
    def of(cls, viewpoint: Viewpoint) -> "Lens | None":
        """None without the camera's own pose and its CameraInfo."""
        pose, intrinsics = viewpoint.camera, viewpoint.intrinsics
        if not (pose and intrinsics):
            return None
        axes = np.array([rotate(pose.orientation, axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))])
        focal, centre = np.reshape(intrinsics, (2, 2))
        world = pose.frame, pose.run
        return cls(world, np.array(pose.position), axes, focal, centre, viewpoint.distortion, viewpoint.turns)

    def unproject(self, places: ArrayLike, depths: ArrayLike) -> Reals:
        """(..., 2) and (...) -> (..., 3)."""
        rays = self._slopes(places) @ self.axes[:2] + self.axes[2]
        points: Reals = self.origin + rays * np.asarray(depths)[..., None]
        return points

    def project(self, points: ArrayLike) -> tuple[Reals, Reals]:
        """(..., 3) -> (..., 2) places and (...) depths. A place means nothing unless its depth is above 0."""
        local = (np.asarray(points) - self.origin) @ self.axes.T
        return self.places(local), local[..., 2]

    def places(self, local: Reals) -> Reals:
        """(..., 3) points in the camera's own frame -> (..., 2)."""
        bent = distort(local[..., :2] / np.maximum(local[..., 2:], 1e-6), self.distortion)
        return _turned(bent * self.focal + self.centre, self.turns)

    def scale_at(self, place: ArrayLike) -> Reals:
        """(2,) the share of the image's width and height that a metre takes there, at a depth of one metre."""
        scale = self.focal
        if self.distortion:
            slope = self._slopes(place)
            bent = distort(slope + NUDGE * np.array([[0, 0], [1, 0], [0, 1]]), self.distortion)
            scale = scale * np.linalg.norm(bent[1:] - bent[0], axis=0).clip(1e-6) / NUDGE
        return scale[::-1] if self.turns % 2 else scale

    def _slopes(self, places: ArrayLike) -> Reals:
        source = _turned(np.asarray(places, float), -self.turns)
        return undistort((source - self.centre) / self.focal, self.distortion)


def _turned(places: Reals, turns: int) -> Reals:
    for _ in range(turns % 4):
        places = np.stack([1 - places[..., 1], places[..., 0]], axis=-1)
    return places
