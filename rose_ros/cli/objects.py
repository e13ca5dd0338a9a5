"""Commands for named objects: `teach`, `objects` and `watch`."""

from dataclasses import asdict
from typing import Annotated

import typer

from rose_ros.cli.options import BoxText, Json, Namespace, open_memory, parse_box, with_settings
from rose_ros.cli.search import load
from rose_ros.cli.terminal import count, say, say_json, table
from rose_ros.errors import RoseError, needs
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
    namespace: Namespace = "/rose",
    settings: Settings,
) -> None:
    """Give an object a name, from photos or from a robot's camera."""
    if bool(photos) == bool(camera):
        raise RoseError("give either photos or --camera TOPIC" + (", not both" if camera else ""))
    if photos:
        from rose_ros.api import Rose

        with Rose.open(settings) as rose:
            rose.teach(name, load(photos, box))
    else:
        with needs("ros"):
            from rose_ros.nodes.client import Client

        with Client(namespace=namespace) as robot:
            robot.teach(name, camera=camera, box=parse_box(box))
    say(f"Taught {name!r} from {count(len(photos), 'photo') if photos else camera}.")


@with_settings("memory")
def watch(
    *, name: Name, off: Annotated[bool, typer.Option("--off", help="End the watch.")] = False, settings: Settings
) -> None:
    """Have the recorder announce a taught object on sight."""
    with open_memory(settings) as memory:
        memory.objects.watch(name, not off)
    say(f"{'No longer watching' if off else 'Watching'} for {name!r}.")


@app.command("list")
@with_settings("memory")
def list_objects(*, as_json: Json = False, settings: Settings) -> None:
    """List taught objects."""
    with open_memory(settings) as memory:
        taught = memory.objects.list()
    if as_json:
        for each in taught:
            say_json(asdict(each))
        return
    table(("object", "watched"), ((each.name, "yes" if each.watched else "no") for each in taught))
    say(f"{count(len(taught), 'object')}.")


@app.command()
@with_settings("memory")
def remove(*, name: Name, settings: Settings) -> None:
    """Remove a taught object and its watch."""
    with open_memory(settings) as memory:
        memory.objects.remove(name)
    say(f"Removed {name!r}.")
