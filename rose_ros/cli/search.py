"""`rose search` and `rose ask`: the same question to a folder and to a running robot."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rose_ros.cli import answers, terminal
from rose_ros.cli.options import BoxText, Json, Namespace, NearObject, parse_box, with_scope, with_settings
from rose_ros.errors import RoseError, needs
from rose_ros.limits import MAX_TOP_K
from rose_ros.records import Answer, Photo, Pose, Scope
from rose_ros.settings import Settings

Photos = Annotated[list[str] | None, typer.Argument(metavar="PHOTO", help="One query a photo.", show_default=False)]
Name = Annotated[str, typer.Option("--object", metavar="NAME", help="A taught object, in place of photos.")]
Views = Annotated[bool, typer.Option("--views", help="Take the photos as views of one object.")]
Top = Annotated[int, typer.Option(min=1, max=MAX_TOP_K, metavar="N", help="The most matches to show.")]
Latest = Annotated[bool, typer.Option("--latest", help="Put the newest sighting first.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a page with the pictures.")]


@with_settings("search")
@with_scope
def search(
    *,
    photos: Photos = None,
    name: Name = "",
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
    """Ask a memory whether an object was seen."""
    from rose_ros.api import Rose

    queries, scope = _queries(photos or [], name, views, box), _of_object(scope) if near_object else scope
    with Rose.open(settings) as rose:
        rose.memory.database.require()
        find = partial(rose.search, name=name, scope=scope, top_k=top, latest=latest)
        _answer(queries, box, find, as_json, html, partial(rose.memory.path, replace(scope, near=None)))


@with_scope
def ask(
    *,
    photos: Photos = None,
    name: Name = "",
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
    """Ask a running robot whether an object was seen."""
    queries, scope = _queries(photos or [], name, views, box), _of_object(scope) if near_object else scope
    with needs("ros"):
        from rose_ros.nodes.client import Client

    with Client(namespace=namespace) as robot:
        find = partial(robot.search, name=name, scope=scope, top_k=top, latest=latest, min_confidence=min_confidence)
        _answer(queries, box, find, as_json, html, None)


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


def _queries(files: list[str], name: str, views: bool, box: str) -> list[tuple[str, list[str]]]:
    """Each query's label and files."""
    if bool(name) == bool(files):
        raise RoseError("give either photos or --object NAME" + (", not both" if name else ""))
    return [(name or ", ".join(files), files)] if name or views or box else [(file, [file]) for file in files]


def _answer(
    queries: list[tuple[str, list[str]]],
    box: str,
    find: Callable[[list[Photo]], Answer],
    as_json: bool,
    html: Path | None,
    path: Callable[[], list[Pose]] | None,
) -> None:
    """A photo that cannot be used does not stop the others. `path` is None for a robot, whose memory is not here."""
    from rose_ros.cli.page import Result, check_target, write_page

    if html:
        check_target(html)
    results, answered = [], 0
    for label, files in queries:
        try:
            photos = load(files, box)
        except RoseError as error:
            terminal.complain(str(error))
            continue
        answer = find(photos)
        if as_json:
            terminal.say_json(answers.answer_json(label, answer, offsets=path is not None))
        else:
            print(end="\n" if answered else "")
            answers.print_answer(label, answer)
        answered += 1
        if html:
            results.append(Result(", ".join(Path(file).name for file in files) or label, photos, answer))
    if html and results:
        write_page(html, results, path() if path else ())
    if answered < len(queries):
        raise typer.Exit(1)
