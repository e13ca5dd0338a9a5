"""An answer as JSON and in words."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from rose_ros.cli import terminal
from rose_ros.cli.times import show_length, show_span, show_time
from rose_ros.records import CALENDAR, SECOND, Answer, Clip, Example, Match, Place, Pose, Position


def clip_json(clip: Clip) -> dict[str, Any]:
    times = {"start": clip.start / SECOND, "end": clip.end / SECOND, "held_until": clip.held_until / SECOND}
    return {"clip_id": clip.id, "source": clip.source, "camera": clip.camera, "robot": clip.robot, **times}


def answer_json(query: str, answer: Answer, offsets: bool = True) -> dict[str, Any]:
    """Without `offsets` the sources' first stamps are unknown, as in a robot's reply."""
    return {
        "query": query,
        "verdict": answer.verdict,
        "seen": answer.seen,
        "message": answer.message,
        "searched": [[start / SECOND, end / SECOND] for start, end in answer.searched],
        "matches": [_match_json(match) | ({} if offsets else {"offset_s": None}) for match in answer.matches],
        "places": list(map(_place_json, answer.places)),
    }


def print_answer(query: str, answer: Answer) -> None:
    terminal.say(f"{query}: {verdict(answer)}")
    heads = "#", "seen", "confidence", "when", "source", "position", "seen from", "box", "clip", "match"
    one_source = len({show_source(match.clip) for match in answer.matches}) == 1
    spare = "box", "clip", "seen from", *["source"] * one_source, "position", "confidence", "match"
    terminal.table(heads, (_row(rank, match) for rank, match in enumerate(answer.matches, 1)), spare)
    for place in answer.places:
        terminal.say(describe_place(place))
    terminal.say(coverage(answer.searched))


def verdict(answer: Answer, source: Callable[[Clip], str] | None = None) -> str:
    """With every note of the message. `source` names a clip's source in place of `show_source`, or leaves it out."""
    first, *notes = answer.message.split("; ")
    headline = "NOT SEEN" if answer.verdict == "not_seen" else f"UNKNOWN: {first.removeprefix('unknown: ')}"
    if best := next((match for match in answer.matches if match.seen), None):
        pose, position = (best.sighting.pose, best.sighting.position) if best.sighting else (None, None)
        place = f", at {show_position(position)}" if position else f", from {show_place(pose)}" if pose else ""
        name = (source or show_source)(best.clip)
        headline = f"SEEN at {when(best)}{name and f' in {name}'}{place}"
    return f"{'; '.join([headline, *notes])}."


def coverage(searched: Sequence[tuple[int, int]]) -> str:
    if not searched:
        return "No footage was searched."
    dated = [span for span in searched if span[0] >= CALENDAR]
    parts = [f"{show_span(*span)}" for span in dated] if len(dated) <= 3 else []
    if len(dated) > 3:
        length = show_length(sum(end - start for start, end in dated) / SECOND)
        parts = [f"{length} in {len(dated)} stretches, {show_span(dated[0][0], dated[-1][1])}"]
    if undated := [span for span in searched if span[0] < CALENDAR]:
        parts.append(f"{show_span(undated[0][0], undated[-1][1])} of footage without dates")
    return f"Searched {'; '.join(parts)}."


def judgement(match: Match) -> str:
    return "yes" if match.seen else "no" if match.checked else "unchecked"


def when(match: Match) -> str:
    if match.sighting:
        return show_span(match.sighting.stamp, match.sighting.last_seen)
    return show_span(match.clip.start, match.clip.held_until)


def show_source(clip: Clip) -> str:
    return clip.source if clip.source == clip.camera else f"{PurePath(clip.source).name} {clip.camera}".strip()


def show_place(pose: Pose) -> str:
    return f"{pose.frame} ({pose.position[0]:.2f}, {pose.position[1]:.2f})"


def show_position(position: Position) -> str:
    return f"{position.frame} ({', '.join(f'{value:.2f}' for value in position.point)}) ±{position.error_m:.2f} m"


def describe_place(place: Place) -> str:
    gone = "" if place.gone_since is None else f"; GONE since {show_time(place.gone_since)}"
    goal = f"; goal {show_place(place.goal)}" if place.goal and not gone else ""
    return f"At {show_position(place.position)}: {show_span(place.first_seen, place.last_seen)}{gone}{goal}."


def describe_example(example: Example) -> tuple[str, str, str]:
    taught = show_time(example.taught) if example.taught else ""
    return "not it" if example.rejected else "a view", example.match_id or "a photo", taught


def _row(rank: int, match: Match) -> tuple[str, ...]:
    sighting, confidence = match.sighting, f"{match.confidence:.2f}" if match.checked else ""
    place = show_place(sighting.pose) if sighting and sighting.pose else ""
    box = ",".join(map(str, sighting.box)) if sighting else ""
    position = show_position(sighting.position) if sighting and sighting.position else ""
    first = str(rank), judgement(match), confidence, when(match), show_source(match.clip)
    return *first, position, place, box, match.clip.id, match.id


def _place_json(place: Place) -> dict[str, Any]:
    gone_since = None if place.gone_since is None else place.gone_since / SECOND
    times = {"first_seen": place.first_seen / SECOND, "last_seen": place.last_seen / SECOND, "gone_since": gone_since}
    return asdict(place) | times


def _match_json(match: Match) -> dict[str, Any]:
    seen = match.sighting
    return clip_json(match.clip) | {
        "match_id": match.id,
        "error": float(match.error),
        "confidence": float(match.confidence),
        "seen": bool(match.seen),
        "checked": bool(match.checked),
        "stamp": seen and seen.stamp / SECOND,
        "last_seen": seen and seen.last_seen / SECOND,
        "offset_s": seen and (seen.stamp - match.clip.origin) / SECOND,
        "box": seen and [int(value) for value in seen.box],
        "position": seen and seen.position and asdict(seen.position),
        "pose": seen and seen.pose and asdict(seen.pose),
        "goal": seen and seen.goal and asdict(seen.goal),
    }
