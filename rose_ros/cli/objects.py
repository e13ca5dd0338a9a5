"""Commands for named objects: `teach`, `objects` and `watch`."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from rose_ros.cli.options import BoxText, Json, Robot, parse_box, reach, with_settings
from rose_ros.cli.search import load
from rose_ros.cli.terminal import count, say, say_json, table
from rose_ros.errors import RoseError
from rose_ros.settings import Settings

Name = Annotated[str, typer.Argument(metavar="NAME", help="The object's name.", show_default=False)]

app = typer.Typer(help="List and remove taught objects.", no_args_is_help=True)


@with_settings("memory", "preset", "model", "weights", "threads", "device")
def teach(
    *,
    name: Name,
    photos: Annotated[list[str] | None, typer.Argument(metavar="PHOTO", help="Its views.", show_default=False)] = None,
    box: BoxText = "",
    camera: Annotated[
        str, typer.Option(metavar="TOPIC", help="Teach a running robot what this camera shows now.")
    ] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Drop the views that the name has.")] = False,
    namespace: Robot = None,
    settings: Settings,
) -> None:
    """Give an object a name, or a known name more views, from photos or from a robot's camera."""
    if bool(photos) == bool(camera):
        raise RoseError("give either photos or --camera TOPIC" + (", not both" if camera else ""))
    views: dict[str, Any] = {"camera": camera, "box": parse_box(box)} if camera else {}
    namespace = "/rose" if camera and namespace is None else namespace
    with reach(settings, namespace, create=True) as target:
        target.teach(name, load(photos, box) if photos else (), replace, **views)
    say(f"Taught {name!r} from {count(len(photos), 'photo') if photos else camera}, in {namespace or settings.folder}.")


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
@with_settings("memory")
def remove(*, name: Name, namespace: Robot = None, settings: Settings) -> None:
    """Remove a taught object and its watch."""
    with reach(settings, namespace) as target:
        target.remove(name)
    say(f"Removed {name!r}.")
