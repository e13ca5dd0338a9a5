"""Answers for a language model: a few lines that say no more than is known, and one picture."""

from rose_ros import pixels
from rose_ros.cli import answers
from rose_ros.cli.terminal import printable
from rose_ros.records import Answer, Match, Place, Sighting
from rose_ros.search.outline import outlined

PICTURE_SIDE = 512  # px
GREEN = 60, 240, 150


def of_search(answer: Answer) -> str:
    lines = [_match(rank, match) for rank, match in enumerate(answer.matches, 1)]
    return _framed(answer, lines + list(map(_place, answer.places)))


def of_places(answer: Answer) -> str:
    unplaced = "Its position is not known: that takes poses, with depth or views from two sides."
    return _framed(answer, list(map(_place, answer.places)) or ([unplaced] if answer.seen else []))


def picture(sighting: Sighting) -> bytes:
    """A JPEG with the box drawn on it."""
    return pixels.to_jpeg(outlined(sighting, GREEN, PICTURE_SIDE))


def _framed(answer: Answer, lines: list[str]) -> str:
    return "\n".join(map(printable, [answers.verdict(answer), *lines, answers.coverage(answer.searched)]))


def _match(rank: int, match: Match) -> str:
    judged = "seen" if match.seen else "NOT confirmed" if match.checked else "NOT checked"
    confidence, seen = f" ({match.confidence:.2f})" * match.checked, match.sighting
    where = f", at {answers.show_position(seen.position)}" if seen and seen.position else ""
    where = where or (f", camera at {answers.show_place(seen.pose)}" if seen and seen.pose else "")
    when = f"{answers.when(match)} in {answers.show_source(match.clip)}"
    return f"{rank}. {judged}{confidence}, {when}{where}; match {match.id}"


def _place(place: Place) -> str:
    text = f"{answers.describe_place(place)} These coordinates hold in run {place.position.run}."
    if not place.goal or place.gone_since is not None:
        return text
    return f"{text} At the goal, face yaw {place.goal.yaw:.2f} rad."
