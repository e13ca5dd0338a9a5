"""Look-alikes that a user has said are not the object."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from rose_ros.features.dino import templates
from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.verifier import DinoVerifier
from rose_ros.features.protocol import REJECTED, Look, Query
from rose_ros.pictures import Picture
from rose_ros.records import Arrays

WORTH_COMPARING = -3.0  # log odds


def from_arrays(arrays: Arrays) -> dict[str, Query]:
    found: dict[str, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        if name.startswith(REJECTED):
            key, _, field = name.removeprefix(REJECTED).partition("/")
            found[key][field] = array
    return {key: Query.from_arrays(fields) for key, fields in found.items()}


def to_arrays(rejected: dict[str, Query]) -> Arrays:
    return {
        f"{REJECTED}{key}/{name}": array for key, one in rejected.items() for name, array in one.to_arrays().items()
    }


class RejectingVerifier(DinoVerifier):
    """A spot that would be confirmed is studied once more, against the look-alikes, and has to be less like those."""

    def __init__(self, backbone: Backbone, query: Query, rejected: Iterable[Query]) -> None:
        super().__init__(backbone, query)
        views = [view for one in rejected for view in templates.from_arrays(one.templates)]
        self._rival = DinoVerifier(backbone, Query(query.parts, query.weights, templates.to_arrays(views)))

    def step(self, picture: Picture, look: Look) -> Look:
        own = super().step(picture, look)
        if not own.final or own.odds < WORTH_COMPARING:
            return own
        self._rival.spent = 0
        rival = self._rival.step(picture, look).odds
        self.spent += self._rival.spent
        return replace(own, odds=min(own.odds, own.odds - rival))
