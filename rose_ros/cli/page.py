"""Answers, an overview of footage, or what a name was taught, each as one self-contained HTML page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import jinja2
import numpy as np

from rose_ros import pixels
from rose_ros.cli import answers, plots, times
from rose_ros.cli.overview import Overview
from rose_ros.errors import RoseError
from rose_ros.records import CALENDAR, SECOND, Answer, Clip, Example, Photo, Pose
from rose_ros.wording import count


@dataclass(frozen=True)
class Result:
    label: str
    photos: Sequence[Photo]  # none for a taught object or a phrase
    answer: Answer


def check_target(file: Path) -> None:
    """`--html *.jpg` must not write over the first photo."""
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in (".html", ".htm"):
        raise RoseError(f"{file} exists and is not an .html file; it is left as it is")
    if not file.parent.is_dir():
        raise RoseError(f"cannot write {file}: there is no folder {file.parent}")


def write_page(file: Path, results: Sequence[Result], path: Sequence[Pose] = ()) -> None:
    """`path` is the robot's, as `Memory.path` gives it."""
    headline = partial(answers.verdict, source=_file)
    _render(file, "page.html", results=results, path=path, headline=headline, thumbnail=_thumbnail)


def write_overview(file: Path, overview: Overview) -> None:
    _render(file, "overview.html", overview=overview, times=times, count=count, second=SECOND)


def write_examples(file: Path, name: str, examples: Sequence[Example]) -> None:
    _render(file, "examples.html", name=name, examples=examples)


def _render(file: Path, template: str, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rose_ros.cli", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template).render(words=answers, plots=plots, data_url=_data_url, **values)
    file.write_text(page, encoding="utf-8", errors="replace")


def _file(clip: Clip) -> str:
    """A headline names no topic, and a file only where the time counts from its start."""
    return PurePath(clip.source).name if clip.start < CALENDAR and clip.source != clip.camera else ""


def _data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _thumbnail(photo: Photo) -> bytes:
    image = photo.image if photo.alpha is None else np.where(photo.alpha[..., None] > 127, photo.image, np.uint8(255))
    return pixels.to_jpeg(pixels.scale_down(image, 320))
