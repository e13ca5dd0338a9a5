"""Look-alikes that a user has said are not the object."""

from collections.abc import Iterable
from dataclasses import replace

from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.verifier import DinoVerifier, Sight, views_in
from rose_ros.features.protocol import REJECTED, Look, Query
from rose_ros.records import Arrays

WORTH_COMPARING = -3.0  # log odds


def to_arrays(rejected: dict[str, Query]) -> Arrays:
    return {
        f"{REJECTED}{key}/{name}": array for key, one in rejected.items() for name, array in one.to_arrays().items()
    }


class RejectingVerifier(DinoVerifier):
    """A spot that would be confirmed is compared with the look-alikes too, and has to be less like those."""

    def __init__(self, backbone: Backbone, query: Query, rejected: Iterable[Query]) -> None:
        super().__init__(backbone, query)
        self._rivals = [view for one in rejected for view in views_in(one.templates)]

    def _study(self, sight: Sight) -> Look:
        if (own := super()._study(sight)).odds < WORTH_COMPARING:
            return own
        return replace(own, odds=min(own.odds, own.odds - self._compare(sight, self._rivals).odds))
