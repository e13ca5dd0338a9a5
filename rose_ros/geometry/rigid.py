"""Rigid transforms on plain floats, which at this size are far quicker than arrays."""

import math
from typing import NamedTuple

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Rigid(NamedTuple):
    """A child frame's place in its parent. The default is the identity."""

    position: Vector = (0.0, 0.0, 0.0)
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    def __matmul__(self, child: "Rigid") -> "Rigid":
        (x, y, z), (dx, dy, dz) = self.position, rotate(self.orientation, child.position)
        return Rigid((x + dx, y + dy, z + dz), _multiply(self.orientation, child.orientation))

    def inverse(self) -> "Rigid":
        back = _conjugate(self.orientation)
        x, y, z = rotate(back, self.position)
        return Rigid((-x, -y, -z), back)

    def towards(self, other: "Rigid", share: float) -> "Rigid":
        """`share` of the way to `other`: in a straight line, turning evenly the short way round."""
        x, y, z = (a + share * (b - a) for a, b in zip(self.position, other.position, strict=True))
        i, j, k, w = _multiply(_conjugate(self.orientation), other.orientation)
        sine = math.hypot(i, j, k)
        angle = share * math.copysign(math.atan2(sine, abs(w)), w)
        scale = math.sin(angle) / sine if sine else 0.0
        return Rigid((x, y, z), _multiply(self.orientation, (i * scale, j * scale, k * scale, math.cos(angle))))


# An optical frame (z ahead, x right, y down) in the body frame (x ahead, y left, z up) that looks the same way.
OPTICAL = Rigid(orientation=(-0.5, 0.5, -0.5, 0.5))


def rotate(orientation: Quaternion, vector: Vector) -> Vector:
    return _multiply(_multiply(orientation, (*vector, 0.0)), _conjugate(orientation))[:3]


def _conjugate(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def _multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
