"""What the second look compares a place with: the object's patches, with no pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.features.dino import colour
from rose_ros.features.dino.crops import Crop
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import unit

PER_VIEW = 3  # the view as it is, blurred and mirrored; the mean over them is steadier than any one


@dataclass(frozen=True)
class Template:
    tokens: Floats  # (n, 384), unit length
    histograms: Floats  # (n, 36)
    colours: Floats  # (n, 3), mean log colour
    mask: Floats  # (rows, columns), 1 on the object

    @classmethod
    def of(cls, crop: Crop, mask: Floats) -> "Template":
        return cls(crop.tokens, colour.histograms(crop.logs), crop.logs.mean(axis=2).T, mask)


def to_arrays(templates: Sequence[Template]) -> Arrays:
    arrays: Arrays = {}
    for n, template in enumerate(templates):
        tokens = template.tokens * (127 / np.abs(template.tokens).max(axis=1, keepdims=True))
        arrays[f"tokens{n}"] = tokens.round().astype(np.int8)
        arrays |= {
            f"{name}{n}": getattr(template, name).astype(np.float16) for name in ("histograms", "colours", "mask")
        }
    return arrays


def from_arrays(arrays: Arrays) -> list[list[Template]]:
    """PER_VIEW templates for each view."""
    templates = []
    for n in range(len(arrays) // 4):
        tokens, *rest = (
            arrays[f"{name}{n}"].astype(np.float32) for name in ("tokens", "histograms", "colours", "mask")
        )
        templates.append(Template(unit(tokens), *rest))
    return [templates[n : n + PER_VIEW] for n in range(0, len(templates), PER_VIEW)]
