"""What is kept of a depth image: a coarse grid over the colour camera's frame."""

import math
import zlib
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
    depths = metres[(DOWN * height).astype(int)][:, (ACROSS * width).astype(int)].ravel()
    known = np.isfinite(depths) & (depths > 0)
    # Points are columns, since NumPy is several times slower along a short last axis.
    local = colour.axes @ source.axes.T @ _rays(tuple(source.focal), tuple(source.centre), source.distortion)
    local *= np.where(known, depths, 0)
    local += (colour.axes @ (source.origin - colour.origin))[:, None]
    across, down = colour.places(local.T).T
    shown = known & (local[2] > NEAREST) & (across >= 0) & (across < 1) & (down >= 0) & (down < 1)
    levels = np.rint(np.log(local[2][shown] / NEAREST) / STEP).astype(np.int32)
    cells = (down[shown] * ROWS).astype(np.int32) * COLUMNS + (across[shown] * COLUMNS).astype(np.int32)
    if not len(keys := np.sort((cells * 256 + levels.clip(1))[levels < 256])):
        return b""
    counts = np.bincount(keys >> 8, minlength=ROWS * COLUMNS)
    grid = np.where(counts, keys[counts.cumsum() - counts // 2 - 1] % 256, 0).astype(np.uint8)
    return zlib.compress(np.diff(grid, prepend=np.uint8(0)).tobytes())


@lru_cache(8)
def _rays(focal: tuple[float, ...], centre: tuple[float, ...], distortion: Coefficients) -> Reals:
    """(3, n): the samples' points at a depth of one metre, in their own camera's frame."""
    slopes = undistort((np.dstack(np.meshgrid(ACROSS, DOWN)).reshape(-1, 2) - centre) / focal, distortion)
    return np.array([*slopes.T, np.ones(len(slopes))])


def within(packed: bytes, area: Area) -> Reals:
    """(n,) the depths of the cells that `area` touches; NaN where unknown. Empty without a grid."""
    if not packed:
        return np.zeros(0)
    grid = np.frombuffer(zlib.decompress(packed), np.uint8).cumsum(dtype=np.uint8).reshape(ROWS, COLUMNS)
    left, top, right, bottom = np.clip(area, 0, 1) * (COLUMNS, ROWS, COLUMNS, ROWS)
    cells = grid[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].ravel()
    return np.where(cells, NEAREST * np.exp(STEP * cells), np.nan)
