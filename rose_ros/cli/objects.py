"""Commands for named objects: `teach`, `reject`, `objects` and `watch`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from rose_ros.cli.answers import describe_example
from rose_ros.cli.options import BoxText, Json, Robot, parse_box, reach, with_settings
from rose_ros.cli.search import Html, load
from rose_ros.cli.terminal import say, say_json, table
from rose_ros.errors import RoseError
from rose_ros.records import SECOND
from rose_ros.settings import Settings
from rose_ros.wording import count

Name = Annotated[str, typer.Argument(metavar="NAME", help="The object's name.", show_default=False)]

app = typer.Typer(help="List, show and remove taught objects.", no_args_is_help=True)


@with_settings("memory", "preset", "model", "weights", "threads", "device")
def teach(
    *,
    name: Name,
    photos: Annotated[list[str] | None, typer.Argument(metavar="PHOTO", help="Its views.", show_default=False)] = None,
    matches: Annotated[
        list[str] | None,
        typer.Option("--match", metavar="ID", help="A match of an answer, as a view; may be repeated."),
    ] = None,
    box: BoxText = "",
    camera: Annotated[
        str, typer.Option(metavar="TOPIC", help="Teach a running robot what this camera shows now.")
    ] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Drop all that the name was taught.")] = False,
    namespace: Robot = None,
    settings: Settings,
) -> None:
    """Give an object a name, or a known name more views, from photos, matches or a robot's camera."""
    if not (photos or matches or camera) or (photos and camera):
        raise RoseError("give either photos or --camera TOPIC" + (", not both" if camera else ", or --match ID"))
    if box and not (photos or camera):
        raise RoseError("--box is for a photo or a camera; a match has its own")
    views: dict[str, Any] = {"camera": camera, "box": parse_box(box)} if camera else {}
    namespace = "/rose" if camera and namespace is None else namespace
    with reach(settings, namespace, create=True) as target:
        target.teach(name, load(photos, box) if photos else (), replace, matches=matches or (), **views)
    given = count(len(photos), "photo") if photos else camera, *(matches or ())
    say(f"Taught {name!r} from {', '.join(filter(None, given))}, in {namespace or settings.folder}.")


@with_settings("memory", "weights", "threads", "device")
def reject(
    *,
    name: Name,
    matches: Annotated[list[str], typer.Argument(metavar="MATCH...", help="IDs of matches.", show_default=False)],
    namespace: Robot = None,
    settings: Settings,
) -> None:
    """Say "not this one" of a match, so that a look-alike is no longer taken for a taught object."""
    with reach(settings, namespace) as target:
        target.reject(name, matches)
    say(f"Rejected {count(len(matches), 'look-alike')} of {name!r}.")


@with_settings("memory")
def watch(
    *,
    name: Name,
    off: Annotated[bool, typer.Option("--off", help="End the watch.")] = False,
    stream: Annotated[bool, typer.Option("--stream", help="Publish its position while it stays in view.")] = False,
    namespace: Robot = None,
    settings: Settings,
) -> None:
    """Have the recorder announce a taught object on sight."""
    with reach(settings, namespace) as target:
        target.watch(name, not off, stream)
    say(f"{'No longer watching' if off else 'Watching'} for {name!r}.")


@app.command("list")
@with_settings("memory")
def list_objects(*, as_json: Json = False, namespace: Robot = None, settings: Settings) -> None:
    """List taught objects."""
    with reach(settings, namespace) as target:
        taught = target.objects()
    if as_json:
        for each in taught:
            say_json(asdict(each))
        return
    table(
        ("object", "watched"),
        ((each.name, "streamed" if each.streamed else "yes" if each.watched else "no") for each in taught),
    )
    say(f"{count(len(taught), 'object')}.")


@app.command()
@with_settings("memory", "weights")
def show(*, name: Name, as_json: Json = False, html: Html = None, namespace: Robot = None, settings: Settings) -> None:
    """Show the views that a name was taught, and the look-alikes that were rejected."""
    from rose_ros.cli.page import check_target, write_examples

    if html:
        check_target(html)
    with reach(settings, namespace) as target:
        examples = target.examples(name)
    if html:
        write_examples(html, name, examples)
    if as_json:
        for one in examples:
            say_json({"rejected": one.rejected, "match_id": one.match_id, "taught": one.taught and one.taught / SECOND})
        return
    table(("is", "from", "taught"), map(describe_example, examples))
    rejected = sum(one.rejected for one in examples)
    say(f"{name}: {count(len(examples) - rejected, 'view')} and {count(rejected, 'look-alike')}.")


@app.command()
@with_settings("memory")
def remove(*, name: Name, namespace: Robot = None, settings: Settings) -> None:
    """Remove a taught object and its watch."""
    with reach(settings, namespace) as target:
        target.remove(name)
    say(f"Removed {name!r}.")
