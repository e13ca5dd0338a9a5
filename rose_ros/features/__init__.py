"""Front ends: frames to region features, photos to a query."""

from rose_ros.features.protocol import FrontEnd, Monochrome
from rose_ros.settings import Settings


def verifies(preset: str) -> bool:
    """Whether its front end has a verifier, without loading it."""
    return preset != "paper"


def monochrome_of(preset: str) -> Monochrome | None:
    """What tells its keyframes without colour, without loading its front end. None if its rows have no colour."""
    if preset == "paper":
        return None
    from rose_ros.features.dino import monochrome

    return monochrome


def make_front_end(preset: str, settings: Settings) -> FrontEnd:
    if preset == "paper":
        from rose_ros.features.paper.front_end import PaperFrontEnd

        return PaperFrontEnd(settings)
    from rose_ros.features.dino.front_end import DinoFrontEnd

    return DinoFrontEnd(settings)
