"""What the verifier compares a spot with: the object's patches, with no pixels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rose_ros.features.dino import colour, monochrome
from rose_ros.features.dino.crops import Crop
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import unit

VARIANTS = ("sharp", "blurred", "mirrored")  # of a view; the mean over them is steadier than any one
KEY = re.compile(r"\d+/[a-z]+/[a-z]+|(tokens|histograms|colours|mask)(\d+)")  # the second is format 1's


@dataclass(frozen=True)
class Template:
    tokens: Floats  # (n, 384), unit length
    histograms: Floats  # (n, 36)
    colours: Floats  # (n, 3), mean log colour
    mask: Floats  # (rows, columns), 1 on the object
    recorded: Floats = field(default_factory=lambda: np.zeros(1, np.float32))  # (1,): 1 if cut from a stored picture

    @classmethod
    def of(cls, crop: Crop, mask: Floats) -> "Template":
        return cls(crop.tokens, colour.histograms(crop.logs), crop.logs.mean(axis=2).T, mask)

    @property
    def is_monochrome(self) -> bool:
        return monochrome.is_view(self.colours, self.mask)

    def is_same(self, other: "Template") -> bool:
        """Whether both were made from one photo."""
        return self.tokens.shape == other.tokens.shape and float((self.tokens * other.tokens).sum(axis=1).min()) > 0.99


def to_arrays(views: Sequence[dict[str, Template]]) -> Arrays:
    """Each array is named view/variant/field."""
    arrays: Arrays = {}
    for n, view in enumerate(views):
        for variant, template in view.items():
            tokens = template.tokens * (127 / np.abs(template.tokens).max(axis=1, keepdims=True))
            fields = {name: array.astype(np.float16) for name, array in vars(template).items()}
            fields["tokens"] = tokens.round().astype(np.int8)
            arrays |= {f"{n}/{variant}/{name}": array for name, array in fields.items()}
    return arrays


def as_recorded(arrays: Arrays) -> Arrays:
    return {key: np.ones_like(array) if key.endswith("/recorded") else array for key, array in arrays.items()}


def from_arrays(arrays: Arrays) -> list[dict[str, Template]]:
    views: dict[str, dict[str, Arrays]] = defaultdict(lambda: defaultdict(dict))
    for key, array in arrays.items():
        if not (numbered := KEY.fullmatch(key)):
            continue
        if numbered[1]:
            n, variant = divmod(int(numbered[2]), len(VARIANTS))
            key = f"{n}/{VARIANTS[variant]}/{numbered[1]}"
        view, name, part = key.split("/")
        views[view][name][part] = unit(array.astype(np.float32)) if part == "tokens" else array.astype(np.float32)
    return [{name: Template(**fields) for name, fields in view.items()} for view in views.values()]
