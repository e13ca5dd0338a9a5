"""Front ends: frames to region features, photos to a query."""

from rose_ros.features.protocol import FrontEnd
from rose_ros.settings import Settings


def verifies(preset: str) -> bool:
    """Whether its front end has a verifier, without loading it."""
    return preset != "paper"


def make_front_end(preset: str, settings: Settings) -> FrontEnd:
    if preset == "paper":
        from rose_ros.features.paper.front_end import PaperFrontEnd

        return PaperFrontEnd(settings)
    from rose_ros.features.dino.front_end import DinoFrontEnd

    return DinoFrontEnd(settings)
