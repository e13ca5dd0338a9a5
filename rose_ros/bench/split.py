"""A labelled split, and the figures that score answers against it. docs/bench-format.md describes both."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rose_ros.errors import RoseError

FIGURES = ("mAP", "top1", "located", "yes", "recall", "false_yes")
MEAN = "mean"

Result = Mapping[str, Any]  # one line of `rose search --json`


@dataclass(frozen=True)
class Appearance:
    frame: int
    box: tuple[float, float, float, float]  # x, y, width, height in pixels


@dataclass(frozen=True)
class Question:
    """One query, a photo or a phrase, and its right answer."""

    photo: Path
    track: str
    object: str
    shown: dict[str, list[Appearance]]  # by the name of each clip that shows the object
    unsure: frozenset[str]  # clips that count neither way
    text: str = ""  # in place of the photo

    @property
    def name(self) -> str:
        return self.text or self.photo.name


@dataclass(frozen=True)
class Split:
    folder: Path
    fps: float
    clips: list[Path]  # labelled or not
    questions: list[Question]
    strict: bool = False  # a match is right only if its box is on the object

    @property
    def in_words(self) -> bool:
        return any(question.text for question in self.questions)

    @property
    def photos(self) -> list[Path]:
        return [question.photo for question in self.questions if not question.text]


def load_split(folder: str | Path) -> Split:
    folder = Path(folder).expanduser()
    path = folder / "truth.json"
    clips = sorted(clip for clip in (folder / "clips").glob("*") if clip.is_file() and not clip.name.startswith("."))
    try:
        truth = json.loads(path.read_bytes())
        questions = [_question(folder, entry, truth["clips"]) for entry in truth["queries"]]
        split = Split(folder, float(truth["fps"]), clips, questions, truth.get("strict", False))
    except OSError as error:
        raise RoseError(f"cannot read {path}: {error.strerror}") from None
    except KeyError as error:
        raise RoseError(f"{path} lacks the field {error}; see docs/bench-format.md") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise RoseError(f"{path} is not in the format of docs/bench-format.md: {error}") from None

    present = {*clips, *(folder / "queries").glob("*")}
    for file in [*(folder / "clips" / name for name in truth["clips"]), *split.photos]:
        if file not in present:
            raise RoseError(f"{path} lists {file}, which is not a file directly in clips/ or queries/")
    if split.in_words and split.photos:
        raise RoseError(f"{path} has both photos and phrases as queries; make a split of each")
    if not isinstance(split.strict, bool):
        raise RoseError(f"{path} has strict {split.strict!r}; it must be true or false")
    if not split.fps > 0:
        raise RoseError(f"{path} has fps {split.fps:g}; it must be above 0")
    if any(question.track == MEAN for question in questions):
        raise RoseError(f"{path} has a track named {MEAN!r}, which is the name of the tracks' average; rename it")
    if not any(question.shown for question in questions):
        raise RoseError(f"{path} has no query whose object is in a clip, so there is nothing to measure")
    return split


def _question(folder: Path, entry: Mapping[str, str], clips: Mapping[str, Any]) -> Question:
    name, shown = entry["object"], defaultdict(list)
    for clip, labels in clips.items():
        for sighting in labels["sightings"]:
            if sighting["object"] == name:
                x, y, width, height = map(float, sighting["box"])
                if not (width > 0 and height > 0):
                    raise ValueError(f"{clip} has the empty box {sighting['box']}")
                shown[clip].append(Appearance(int(sighting["frame"]), (x, y, width, height)))
    unsure = frozenset(clip for clip, labels in clips.items() if name in set(labels.get("unsure", ()))) - set(shown)
    text = str(entry.get("text", ""))
    photo = folder / "queries" / ("" if text else entry["file"])
    return Question(photo, str(entry["track"]), name, dict(shown), unsure, text)


def score(split: Split, results: Iterable[Result]) -> dict[str, dict[str, float]]:
    """FIGURES for each track, and under MEAN their average over tracks. A figure with no cases is 0."""
    by_name = {result["query"] if split.in_words else Path(result["query"]).name: result for result in results}
    cases: dict[str, list[dict[str, float]]] = defaultdict(list)
    for question in split.questions:
        if question.name not in by_name:
            raise RoseError(f"there is no result for {question.name}")
        cases[question.track].append(judge(question, by_name[question.name], split.fps, split.strict))
    tracks = {
        track: {name: fmean([case[name] for case in judged if name in case] or [0]) for name in FIGURES}
        for track, judged in cases.items()
    }
    return {**tracks, MEAN: {name: fmean(track[name] for track in tracks.values()) for name in FIGURES}}


def columns(split: Split, results: Iterable[Result]) -> dict[str, float]:
    """The mean figures, and for phrases each track's mAP."""
    tracks = score(split, results)
    return tracks.pop(MEAN) | {f"mAP, {track}": each["mAP"] for track, each in tracks.items() if split.in_words}


def judge(question: Question, result: Result, fps: float, strict: bool = False) -> dict[str, float]:
    """Those of FIGURES that apply to one answer."""
    best: dict[str, Result] = {}  # a file cut into several clips takes its best rank
    claimed = set()
    for match in result["matches"]:
        if (clip := Path(match["source"]).name) not in question.unsure:
            best.setdefault(clip, match)
            claimed |= {clip} if match.get("seen") else set()
    if not question.shown:
        return {"false_yes": bool(claimed or (result.get("seen") and not strict))}

    located = {
        clip for clip in question.shown.keys() & best.keys() if is_located(best[clip], question.shown[clip], fps)
    }
    right, first = located if strict else set(question.shown), next(iter(best), None)
    hits = [rank for rank, clip in enumerate(best, 1) if clip in right]
    figures = {
        "mAP": sum(count / rank for count, rank in enumerate(hits, 1)) / len(question.shown),
        "top1": first in right,
        "yes": first in right & claimed and bool(result.get("seen")),
        "recall": len(right & claimed) / len(question.shown),
        "false_yes": bool(claimed - right),
    }
    return figures | ({"located": first in located} if first in question.shown else {})


def is_located(match: Result, appearances: Sequence[Appearance], fps: float) -> bool:
    if match.get("box") is None or match.get("offset_s") is None:
        return False
    x, y, width, height = match["box"]
    for appearance in appearances:
        left, top, true_width, true_height = appearance.box
        if (
            abs(match["offset_s"] * fps - appearance.frame) <= 0.5
            and left <= x + width / 2 <= left + true_width
            and top <= y + height / 2 <= top + true_height
            and 0.1 <= width * height / (true_width * true_height) <= 4
        ):
            return True
    return False
