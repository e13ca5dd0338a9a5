"""Laps of a patrol, made from one RGB-D drive. No two laps share a picture.

Each lap has its own speed and drops its own 40 % of the frames, so its keyframes fall elsewhere. Its camera is moved
and turned, by an offset and a slow sway, and the picture follows with the parallax that the depth gives. Exposure,
gamma, white balance and sensor noise differ, and the poses that it reports are off.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from rose_ros import Settings, pixels
from rose_ros.features.dino.subject import find_subject
from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens
from rose_ros.records import SECOND, WHOLE, Frame
from rose_ros.search.views import load_views
from rose_ros.sources.finding import find_sources
from rose_ros.sources.footage import Taken
from rose_ros.sources.reading import read

KEPT, SPEED = 0.6, (0.9, 1.1)
ZOOM = 1.1  # leaves a margin for the camera to turn into
TURN, MOVE = np.radians(1.5), 0.04  # standard deviations on each axis, of the offset and of the sway; the second in m
POSE_TURN, POSE_MOVE = np.radians(1), 0.03  # the same for the error of a lap's poses
EXPOSURE, GAMMA, WHITE_BALANCE, NOISE = (0.75, 1.25), (0.9, 1.1), 0.02, 2.0
CELLS = np.dstack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in (depth.COLUMNS, depth.ROWS))))


@dataclass(frozen=True)
class Prop:
    """A cut-out that faces the camera."""

    sprite: np.ndarray
    point: np.ndarray
    side: float  # m, the mean of its width and height


class Drive:
    def __init__(self, bag):
        (self.source,) = find_sources(bag)
        taken = [item for item in read(self.source, Settings()) if isinstance(item, Taken)]
        located = ((one.frame, one.frame.locate()) for one in taken)
        self.frames = [(frame.stamp, frame.decode(), view) for frame, view in located if view.depth and view.camera]
        self.camera, self.start = taken[0].camera, self.frames[0][0]
        self.period = round((self.frames[-1][0] - self.start) / SPEED[0]) + 5 * SECOND
        self.share = (self.frames[-1][0] - self.start) / self.period  # of the time, that is footage

    def somewhere(self, random, side):
        """A point just before a surface, 1 to 2 m from where the camera once was."""
        while True:
            view = self.frames[random.integers(len(self.frames))][2]
            x, y = place = random.uniform(0.25, 0.75, 2)
            metres = depth.within(view.depth, (x - 0.03, y - 0.03, x + 0.03, y + 0.03))
            if metres.min() > 1 and metres.max() < 2:
                return Lens.of(view).unproject(place, metres.min() - side / 2)

    def speed(self, number):
        return np.random.default_rng([number, 1]).uniform(*SPEED)

    def when(self, stamp):
        """The lap of a stamp, and the second of the drive that it shows."""
        number, within = divmod(stamp - self.start, self.period)
        return number, within * self.speed(number) / SECOND

    def lap(self, number, props=()):
        """Its frames as JPEGs, so that all that is left to do is the recorder's work."""
        random, speed = np.random.default_rng(number), self.speed(number)
        offset, sway = random.standard_normal((2, 6)) * np.repeat([TURN, MOVE], 3)
        rates, phases = random.uniform(0.3, 1.2, 6), random.uniform(0, 2 * np.pi, 6)
        gains = random.uniform(*EXPOSURE) * (1 + WHITE_BALANCE * random.standard_normal(3))
        curve = (255 * gains * np.linspace(0, 1, 256)[:, None] ** random.uniform(*GAMMA)).clip(0, 255).astype(np.uint8)
        noise = (NOISE * random.standard_normal((2, *self.frames[0][1].shape))).round().astype(np.int16)
        error = Rotation.from_euler("z", random.normal(0, POSE_TURN)), random.normal(0, POSE_MOVE, 3) * (1, 1, 0)
        taken = []
        for n in np.flatnonzero(random.random(len(self.frames)) < KEPT):
            stamp, image, view = self.frames[n]
            motion = offset + sway * np.sin(rates * (stamp - self.start) / SECOND + phases)
            image, view = _render(image, view, motion, props)
            image = cv2.add(cv2.LUT(image, curve[None]), noise[n % 2], dtype=cv2.CV_8U)
            jpeg, view = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], _misplaced(view, *error)
            stamp = self.start + number * self.period + round((stamp - self.start) / speed)
            frame = Frame(stamp, lambda jpeg=jpeg: cv2.imdecode(jpeg, cv2.IMREAD_COLOR), lambda view=view: view)
            taken.append(Taken(frame, 0, self.camera))
        return taken


def _render(image, view, motion, props):
    """As seen from a camera that is turned and moved by `motion`."""
    pose, (fx, fy, cx, cy), size = view.camera, view.intrinsics, pixels.size_of(image)
    turn = Rotation.from_quat(pose.orientation) * Rotation.from_rotvec(motion[:3])
    pose = replace(pose, position=tuple(pose.position + motion[3:]), orientation=tuple(turn.as_quat()))
    moved = replace(view, camera=pose, intrinsics=(ZOOM * fx, ZOOM * fy, cx, cy))
    old, new = Lens.of(view), Lens.of(moved)
    grid = depth.within(view.depth, WHOLE).reshape(depth.ROWS, depth.COLUMNS).astype(np.float32)
    nearness = cv2.GaussianBlur(np.nan_to_num(1 / grid, nan=1 / np.nanmedian(grid)), (0, 0), 1)
    places = CELLS.astype(np.float32)
    for _ in range(2):
        metres = 1 / cv2.remap(nearness, places * np.float32(grid.shape[::-1]) - 0.5, None, 1, None, cv2.BORDER_REFLECT)
        places = old.project(new.unproject(CELLS, metres))[0].astype(np.float32)
    flow = cv2.resize((places - CELLS.astype(np.float32)) * np.float32(size), size)
    image = cv2.remap(image, flow, None, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REFLECT)
    metres = cv2.resize(grid, size, interpolation=cv2.INTER_NEAREST)
    metres = cv2.remap(metres, flow, None, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REFLECT)
    for prop in props:
        _draw(prop, image, metres, new)
    return image, replace(moved, depth=depth.pack(metres, new, new))


def _draw(prop, image, metres, lens):
    (middle, ahead), size = lens.project(prop.point), pixels.size_of(image)
    if ahead > 0.4 and (abs(middle - 0.5) < 1).all():
        side, hidden = prop.side / ahead * lens.focal[0] * size[0], metres < ahead - prop.side / 2
        metres[paste(prop.sprite, image, middle * size, side, ~hidden) > 0.5] = ahead


def cut_out(backbone, photo):
    """The photo's object as RGBA."""
    subject = find_subject(backbone, load_views(photo)[0])
    box = pixels.frame_box(pixels.extent(subject.mask, 0.005), pixels.size_of(subject.mask))
    return pixels.cut(np.dstack([subject.image, (255 * subject.mask).astype(np.uint8)]), box)


def paste(sprite, image, middle, side, shows=True):
    """In place, with `side` px for the mean of its width and height. Returns how much of each pixel it covers."""
    longer = max(2, round(float(side * max(sprite.shape[:2]) / np.mean(sprite.shape[:2]))))
    sprite = pixels.scale_down(sprite, longer)
    scale = longer / max(sprite.shape[:2])
    corner = middle - np.multiply(pixels.size_of(sprite), scale / 2)
    layer = cv2.warpAffine(sprite, np.c_[scale * np.eye(2), corner], pixels.size_of(image))
    alpha = layer[..., 3] * shows / np.float32(255)
    image[:] = cv2.blendLinear(layer[..., :3].copy(), image, alpha, 1 - alpha)
    return alpha


def _misplaced(view, turn, shift):
    def moved(pose):
        orientation = tuple((turn * Rotation.from_quat(pose.orientation)).as_quat())
        return replace(pose, position=tuple(pose.position + shift), orientation=orientation)

    return replace(view, camera=moved(view.camera), base=moved(view.base))
