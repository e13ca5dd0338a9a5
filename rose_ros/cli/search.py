"""`rose search` and `rose ask`: the same question to a folder and to a running robot."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rose_ros.cli import answers, terminal
from rose_ros.cli.options import BoxText, Json, Namespace, NearObject, parse_box, reach, with_scope, with_settings
from rose_ros.errors import RoseError
from rose_ros.limits import MAX_TOP_K
from rose_ros.records import Answer, Photo, Pose, Scope
from rose_ros.settings import Settings

Photos = Annotated[list[str] | None, typer.Argument(metavar="PHOTO", help="One query a photo.", show_default=False)]
Name = Annotated[str, typer.Option("--object", metavar="NAME", help="A taught object, in place of photos.")]
Texts = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="PHRASE", help="A thing in English words, in place of photos; may be repeated."),
]
Views = Annotated[bool, typer.Option("--views", help="Take the photos as views of one object.")]
Top = Annotated[int, typer.Option(min=1, max=MAX_TOP_K, metavar="N", help="The most matches to show.")]
Latest = Annotated[bool, typer.Option("--latest", help="Put the newest sighting first.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a page with the pictures.")]


@dataclass(frozen=True)
class Question:
    label: str
    files: list[str] = field(default_factory=list)
    text: str = ""


@with_settings("search")
@with_scope
def search(
    *,
    photos: Photos = None,
    name: Name = "",
    texts: Texts = None,
    views: Views = False,
    box: BoxText = "",
    top: Top = 10,
    latest: Latest = False,
    near_object: NearObject = False,
    as_json: Json = False,
    html: Html = None,
    scope: Scope,
    settings: Settings,
) -> None:
    """Ask a memory whether an object was seen, by photo, by name or in words."""
    from rose_ros.api import Rose

    questions = _questions(photos or [], name, texts or [], views, box)
    scope = _of_object(scope) if near_object else scope
    with Rose.open(settings) as rose:
        rose.memory.database.require()
        find = partial(rose.search, name=name, scope=scope, top_k=top, latest=latest)
        _answer(questions, box, find, as_json, html, partial(rose.memory.path, replace(scope, near=None)))


@with_scope
def ask(
    *,
    photos: Photos = None,
    name: Name = "",
    texts: Texts = None,
    views: Views = False,
    box: BoxText = "",
    top: Top = 10,
    latest: Latest = False,
    near_object: NearObject = False,
    as_json: Json = False,
    html: Html = None,
    namespace: Namespace = "/rose",
    min_confidence: Annotated[float | None, typer.Option(help="In place of the search node's own.")] = None,
    scope: Scope,
) -> None:
    """Ask a running robot whether an object was seen, by photo, by name or in words."""
    questions = _questions(photos or [], name, texts or [], views, box)
    scope = _of_object(scope) if near_object else scope
    with reach(Settings(), namespace) as robot:
        find = partial(robot.search, name=name, scope=scope, top_k=top, latest=latest, min_confidence=min_confidence)
        _answer(questions, box, find, as_json, html, None)


def load(files: Sequence[str], box: str) -> list[Photo]:
    """The views of one object. An error names the file at fault."""
    from rose_ros.search.views import load_views
    from rose_ros.sources.photos import load_photo

    if box and len(files) != 1:
        raise RoseError(f"--box is for one photo, but {len(files)} were given")
    return load_views([load_photo(files[0], parse_box(box))] if box else files) if files else []


def _of_object(scope: Scope) -> Scope:
    if not scope.near:
        raise RoseError("--near-object needs --near")
    return replace(scope, near=replace(scope.near, of_object=True))


def _questions(files: list[str], name: str, texts: list[str], views: bool, box: str) -> list[Question]:
    if files and not any(os.sep in file or Path(file).suffix or os.path.lexists(file) for file in files):
        phrase = " ".join([*texts[-1:], *files])
        raise RoseError(f"there is no file {files[0]!r}; to ask in words, give --text {shlex.quote(phrase)}")
    if (given := sum(map(bool, (files, name, texts)))) != 1:
        raise RoseError("give photos, --object NAME or --text PHRASE" + ", and only one of those" * bool(given))
    if "" in texts:
        raise RoseError("--text is empty")
    if texts:
        return [Question(text, text=text) for text in texts]
    together = name or views or box
    return [Question(name or ", ".join(files), files)] if together else [Question(file, [file]) for file in files]


def _answer(
    questions: list[Question],
    box: str,
    find: Callable[..., Answer],
    as_json: bool,
    html: Path | None,
    path: Callable[[], list[Pose]] | None,
) -> None:
    """A photo or phrase that cannot be used does not stop the others. `path` is None for a robot, whose memory is not
    here."""
    if html:
        from rose_ros.cli.page import Result, check_target, write_page

        check_target(html)
    results, answered = [], 0
    for question in questions:
        photos = None
        try:
            photos = load(question.files, box)
            answer = find(photos, text=question.text)
        except RoseError as error:
            if photos is not None and not question.text:  # the fault is not this question's own
                raise
            terminal.complain(str(error))
            continue
        if as_json:
            terminal.say_json(answers.answer_json(question.label, answer, offsets=path is not None))
        else:
            print(end="\n" if answered else "")
            answers.print_answer(question.label, answer)
        answered += 1
        if html:
            label = ", ".join(Path(file).name for file in question.files) or question.label
            results.append(Result(label, photos, answer))
    if html and results:
        write_page(html, results, path() if path else ())
    if answered < len(questions):
        raise typer.Exit(1)
