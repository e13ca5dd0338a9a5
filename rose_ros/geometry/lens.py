"""A pinhole camera at a known place: from the image to the world, and back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rose_ros.geometry.rigid import rotate
from rose_ros.records import Viewpoint

Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Lens:
    """Places in the image are fractions of its width and height. Depth is along the optical axis, in metres."""

    world: tuple[str, str]  # frame and run
    origin: Reals  # (3,)
    axes: Reals  # (3, 3): right, down and ahead in the world
    focal: Reals  # (2,)
    centre: Reals  # (2,)

    @classmethod
    def of(cls, viewpoint: Viewpoint) -> "Lens | None":
        """None without the camera's own pose and its CameraInfo."""
        pose, intrinsics = viewpoint.camera, viewpoint.intrinsics
        if not (pose and intrinsics):
            return None
        axes = np.array([rotate(pose.orientation, axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))])
        return cls((pose.frame, pose.run), np.array(pose.position), axes, *np.reshape(intrinsics, (2, 2)))

    def unproject(self, places: ArrayLike, depths: ArrayLike) -> Reals:
        """(..., 2) and (...) -> (..., 3)."""
        slopes = (np.asarray(places) - self.centre) / self.focal
        points: Reals = self.origin + (slopes @ self.axes[:2] + self.axes[2]) * np.asarray(depths)[..., None]
        return points

    def project(self, points: ArrayLike) -> tuple[Reals, Reals]:
        """(..., 3) -> (..., 2) places and (...) depths. A place means nothing unless its depth is above 0."""
        local = (np.asarray(points) - self.origin) @ self.axes.T
        return local[..., :2] / np.maximum(local[..., 2:], 1e-6) * self.focal + self.centre, local[..., 2]
