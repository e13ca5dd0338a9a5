"""Real photos that scikit-image ships, and moving footage made of them."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import PIL.Image

from rose_ros.errors import needs
from rose_ros.records import Box, Image

SCENES = {
    "garage": "motorcycle_left.png",
    "garage_right": "motorcycle_right.png",  # the same garage from another place
    "table": "coffee.png",
    "sofa": "chelsea.png",
    "portrait": "astronaut.png",
    "launchpad": "rocket.jpg",
    "park": "camera.png",
    "coins": "coins.png",
    "bricks": "brick.png",
    "gravel": "gravel.png",
}
THINGS = {
    "motorcycle": ("garage_right", (70, 70, 600, 400)),
    "bottle": ("garage_right", (375, 50, 32, 47)),
    "cup": ("table", (70, 10, 420, 385)),
    "cat": ("sofa", (40, 0, 340, 300)),
    "helmet": ("portrait", (270, 335, 242, 177)),
    "shuttle": ("portrait", (345, 0, 130, 290)),
}


@cache
def scene(name: str) -> Image:
    """One of SCENES, whole and read-only."""
    with needs("demo"), (files("skimage") / "data" / SCENES[name]).open("rb") as file:
        return np.asarray(PIL.Image.open(file).convert("RGB"))


def thing(name: str) -> Image:
    """One of THINGS, cut from its scene: a query photo."""
    source, (x, y, width, height) = THINGS[name]
    return scene(source)[y : y + height, x : x + width].copy()


def pan(name: str, count: int, size: tuple[int, int] = (640, 480)) -> Iterator[Image]:
    """`count` frames of a camera that sweeps once across a scene from left to right, swaying as it goes."""
    photo = scene(name)
    height, width = photo.shape[:2]
    scale = 1.35 * max(size[0] / width, size[1] / height)
    large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for progress in np.linspace(0, 1, count):
        x = round(progress * (large.shape[1] - size[0]))
        y = round((0.5 + 0.4 * np.sin(2 * np.pi * progress)) * (large.shape[0] - size[1]))
        yield cast(Image, large[y : y + size[1], x : x + size[0]].copy())


def place(frame: Image, name: str, box: Box = (380, 240, 180, 165)) -> Image:
    """A copy of `frame` with one of THINGS put down in `box`."""
    x, y, width, height = box
    result = frame.copy()
    result[y : y + height, x : x + width] = cv2.resize(thing(name), (width, height), interpolation=cv2.INTER_AREA)
    return result


def write_video(path: Path, frames: Iterable[Image], fps: int = 5) -> Path:
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=Fraction(fps), options={"crf": "18", "preset": "ultrafast"})
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    return path
