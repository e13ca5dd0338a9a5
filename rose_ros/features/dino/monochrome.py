"""Whether a picture, a photo or a keyframe's atoms come from a camera without colour.

Such a picture is grey, or in one tint, as from a colour sensor under infrared light: its hue follows from its shade.
"""

import cv2
import numpy as np

from rose_ros.features.dino import colour
from rose_ros.features.protocol import Flags
from rose_ros.models.dictionary import Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Arrays, Floats, Image, Labels

HUES = np.array([(x, y, 1) for x in colour.BINS[:, 0] for y in colour.BINS[:, 0]], np.float32)  # of each bin
CELLS = 32, 24  # averaging down to this removes noise, and keeps a coloured thing of 20 px in 640
# What may be left of any but the oddest hue once the shades have explained theirs: so many grey levels, and a share of
# the tint, up to a limit. A stored picture has the codec's errors in it, and a photo does not.
STRAY, PICTURE_SHARE, PHOTO_SHARE, MOST_STRAY = 2.0, 0.55, 0.15, 25.0
KNOTS = np.linspace(0, 255, 9, dtype=np.float32)  # of the curve from shade to hue, which bends where a channel clips
# The same for the spread of atoms' hues, across their longest axis and along it, in the units of `colour.BINS`.
SPREAD, SPREAD_SHARE, MOST_SPREAD = np.array([[0.012, 0.2], [0.1, 0.2], [0.03, 0.35]])


def is_picture(image: Image) -> bool:
    cells = cv2.resize(image, CELLS, interpolation=cv2.INTER_AREA)
    return _follows_shade(cells.reshape(-1, 3).astype(np.float32), PICTURE_SHARE)


def is_view(colours: Floats, mask: Floats) -> bool:
    """Of a template's (n, 3) mean log colours and its mask.

    A close view of a plain thing has one hue too. So it takes true grey, or a tint that the surroundings share.
    """
    values, inside = np.exp(colours) - colour.DARK, mask.ravel() > 0.9 * mask.max()
    return bool(np.ptp(values[inside], axis=1).max() < STRAY) or _follows_shade(values, PHOTO_SHARE)


def in_clip(model: ClipModel, arrays: Arrays) -> Flags:
    """As `in_map`, from what is stored. Each ranked clip needs it, so it decodes only the whole frames' colours."""
    if type(model) is not Dictionary:
        return in_map(AtomMap.of_clip(model, arrays))
    counts = arrays["grids"][: len(arrays["grids"]) - len(arrays.get("zoomed", ())), 0].astype(np.intp)
    regions = arrays["regions"][: counts.sum()]
    hues = Dictionary(last=len(HUES)).atoms(Dictionary.select(arrays, slice(int(regions.max()) + 1)))
    return _one_hue(_moments(hues)[regions], counts)


def in_map(atom_map: AtomMap) -> Flags:
    """(keyframes,), by their whole frames' atoms. The drabbest colour views pass as well."""
    counts = atom_map.grids[: atom_map.keyframes.max() + 1, 0]
    return _one_hue(_moments(atom_map.atoms)[atom_map.regions[: counts.sum()]], counts)


def in_rows(rows: Floats) -> bool:
    """Of a whole frame's regions."""
    return bool(_one_hue(_moments(rows), np.array([len(rows)]))[0])


def grey(image: Image) -> Image:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def _moments(rows: Floats) -> Floats:
    """(n, 36 or more) -> (n, 5): the mean hue x, y of each row's histogram, and their products."""
    sums = np.square(rows[:, -len(HUES) :]) @ HUES
    x, y = sums[:, :2].T / sums[:, 2].clip(1e-9)
    return np.stack([x, y, x * x, x * y, y * y], axis=1)


def _one_hue(moments: Floats, counts: Labels) -> Flags:
    """For each run of `counts` rows: whether their hues lie along one short line."""
    x, y, xx, xy, yy = (np.add.reduceat(moments, counts.cumsum() - counts, dtype=float) / counts[:, None]).T
    xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
    variances = (xx + yy)[:, None] / 2 + np.hypot((xx - yy) / 2, xy)[:, None] * (-1, 1)
    allowed = np.minimum(SPREAD + SPREAD_SHARE * np.hypot(x, y)[:, None], MOST_SPREAD)
    return np.asarray((variances < allowed**2).all(axis=1))


def _follows_shade(values: Floats, share: float) -> bool:
    """(n, 3) RGB."""
    shades = values.mean(axis=1, keepdims=True)
    hues, curve = values - shades, (1 - np.abs(shades - KNOTS) / KNOTS[1]).clip(0)
    strays = np.linalg.norm(hues - curve @ np.linalg.lstsq(curve, hues, rcond=1e-3)[0], axis=1)
    return bool(np.quantile(strays, 0.995) < min(STRAY + share * float(np.linalg.norm(hues.mean(axis=0))), MOST_STRAY))
