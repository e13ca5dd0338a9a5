"""Where a clip's atoms were seen: each keeps the keyframe and box of its nearest region."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rose_ros.features.protocol import Regions
from rose_ros.models.dictionary import Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Floats

BOX_STEPS = 255


@dataclass(frozen=True)
class Landmarks:
    atoms: Floats  # (k, d)
    keyframes: NDArray[np.uint16]  # (k,)
    boxes: Floats  # (k, 4), as in Regions


def place_atoms(model: ClipModel, arrays: Arrays, frames: Sequence[Regions]) -> Arrays:
    """The arrays to store beside a clip's model. A model without atoms gets the default dictionary's, to point with."""
    rows = np.concatenate([frame.rows for frame in frames])
    extra: Arrays = {}
    if (atoms := model.atoms(arrays)) is None:
        extra = Dictionary().learn(rows)
        atoms = Dictionary().atoms(extra)
    nearest = (atoms @ rows.T).argmax(axis=1)
    keyframes = np.repeat(np.arange(len(frames), dtype=np.uint16), [len(frame.rows) for frame in frames])
    boxes = np.concatenate([frame.boxes for frame in frames])
    return extra | {"keyframes": keyframes[nearest], "boxes": np.round(boxes[nearest] * BOX_STEPS).astype(np.uint8)}


def landmarks_of(model: ClipModel, arrays: Arrays) -> Landmarks:
    atoms = model.atoms(arrays)
    boxes = arrays["boxes"].astype(np.float32) / np.float32(BOX_STEPS)
    return Landmarks(Dictionary().atoms(arrays) if atoms is None else atoms, arrays["keyframes"], boxes)
