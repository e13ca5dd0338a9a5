"""What is kept of a depth image: a coarse grid over the colour camera's frame."""

import math
import zlib
from dataclasses import replace
from functools import lru_cache

import numpy as np

from rose_ros.geometry.distortion import Coefficients, undistort
from rose_ros.geometry.lens import Lens, Reals
from rose_ros.records import Area, Floats

COLUMNS, ROWS = 64, 48
NEAREST, STEP = 0.1, 0.02  # a cell is 0 where nothing was measured, else the depth is NEAREST * exp(STEP * cell) m
SAMPLES = 3  # across a cell
ACROSS, DOWN = ((np.arange(n * SAMPLES) + 0.5) / (n * SAMPLES) for n in (COLUMNS, ROWS))


def pack(metres: Floats, source: Lens, colour: Lens) -> bytes:
    """(h, w) depths as `source` took them, 0 or NaN where unknown -> each cell's median as `colour` sees them."""
    height, width = metres.shape
    depths = metres[np.ix_((DOWN * height).astype(int), (ACROSS * width).astype(int))]
    known = np.isfinite(depths) & (depths > 0)
    samples = _straightened(tuple(source.focal), tuple(source.centre), source.distortion)[known]
    places, depths = colour.project(replace(source, distortion=()).unproject(samples, depths[known]))
    shown = (depths > NEAREST) & ((places >= 0) & (places < 1)).all(axis=1)
    levels = np.rint(np.log(depths[shown] / NEAREST) / STEP).astype(int)
    cells = (places[shown] * (COLUMNS, ROWS)).astype(int) @ (1, COLUMNS)
    keys = np.sort((cells * 256 + levels.clip(1))[levels < 256])
    cells, firsts, counts = np.unique(keys // 256, return_index=True, return_counts=True)
    grid = np.zeros(ROWS * COLUMNS, np.uint8)
    grid[cells] = keys[firsts + (counts - 1) // 2] % 256
    return zlib.compress(np.diff(grid, prepend=np.uint8(0)).tobytes()) if len(keys) else b""


@lru_cache(8)
def _straightened(focal: tuple[float, ...], centre: tuple[float, ...], distortion: Coefficients) -> Reals:
    """(rows, columns, 2): where the samples would show without distortion."""
    slopes = undistort((np.dstack(np.meshgrid(ACROSS, DOWN)) - centre) / focal, distortion)
    return np.asarray(slopes * focal + centre)


def within(packed: bytes, area: Area) -> Reals:
    """(n,) the depths of the cells that `area` touches; NaN where unknown. Empty without a grid."""
    if not packed:
        return np.zeros(0)
    grid = np.frombuffer(zlib.decompress(packed), np.uint8).cumsum(dtype=np.uint8).reshape(ROWS, COLUMNS)
    left, top, right, bottom = np.clip(area, 0, 1) * (COLUMNS, ROWS, COLUMNS, ROWS)
    cells = grid[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].ravel()
    return np.where(cells, NEAREST * np.exp(STEP * cells), np.nan)
