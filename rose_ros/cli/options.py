"""Options that several commands share, and the parsing of what people type into them."""

import inspect
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rose_ros.cli.times import parse_time
from rose_ros.errors import RoseError, needs
from rose_ros.records import Box, Near, Scope
from rose_ros.settings import Settings

if TYPE_CHECKING:
    from rose_ros.api import Rose
    from rose_ros.memory import Memory
    from rose_ros.nodes.client import Client

Command = Callable[..., None]

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
BoxText = Annotated[
    str, typer.Option("--box", metavar="X,Y,W,H", help="The object's place, in the upright photo's pixels.")
]
Namespace = Annotated[str, typer.Option(help="The namespace of the robot's nodes.")]
Robot = Annotated[str | None, typer.Option("--namespace", help="Go to the robot whose nodes run there, such as /rose.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting most of the memory.")]

TIME_HELP = "'20m ago', 'yesterday', '14:30', '2025-03-01 14:30', or a stamp in seconds."
SCOPE = {
    "since": ("TIME", f"Only from this time: {TIME_HELP}"),
    "until": ("TIME", "Only up to this time. A day includes all of itself."),
    "camera": ("NAME", "Only this topic, or this file, by its name or path."),
    "robot": ("NAME", "Only this robot."),
    "near": ("X,Y,RADIUS[,FRAME[,RUN]]", "Only within so many metres of a point; by default in the latest run of map."),
}
NearObject = Annotated[bool, typer.Option("--near-object", help="Take --near as where the object is, not the camera.")]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Gives a command's `settings` as options: the settings named, or those that a user such as "record" reads."""
    options = {}
    for entry in fields(Settings):
        if entry.name in names or set(entry.metadata["users"]) & set(names):
            metavar = "|".join(filter(None, entry.metadata["choices"])) or None
            option = typer.Option(help=entry.metadata["about"], metavar=metavar, show_default=entry.default != "")
            options[entry.name] = Annotated[entry.type, option], entry.default
    return _spread("settings", Settings, options)


def with_scope(command: Command) -> Command:
    """Gives a command's `scope` as options."""
    options = {
        name: (Annotated[str | None, typer.Option(f"--{name}", metavar=metavar, help=about)], None)
        for name, (metavar, about) in SCOPE.items()
    }
    return _spread("scope", parse_scope, options)(command)


def parse_box(text: str) -> Box | None:
    if not text:
        return None
    x, y, width, height = (round(value) for value in _numbers(text, 4, "--box", "X,Y,WIDTH,HEIGHT in pixels"))
    return x, y, width, height


@contextmanager
def reach(settings: Settings, namespace: str | None, create: bool = False) -> Iterator["Rose | Client"]:
    """The running robot in `namespace`, or else the memory's folder."""
    if namespace is None:
        from rose_ros.api import Rose

        with Rose.open(settings) as rose:
            if not create:
                rose.memory.database.require()
            yield rose
        return
    if settings.memory != Settings.memory or not namespace:
        raise RoseError("give either --memory or --namespace, not both" if namespace else "--namespace is empty")
    with needs("ros"):
        from rose_ros.nodes.client import Client

    with Client(namespace=namespace) as robot:
        yield robot


def open_memory(settings: Settings) -> "Memory":
    from rose_ros.memory import Memory

    memory = Memory(settings.folder, settings)
    memory.database.require()
    return memory


def parse_scope(**given: str | None) -> Scope:
    if empty := [name for name, text in given.items() if text == ""]:  # an unset shell variable would widen `forget`
        raise RoseError(f"--{empty[0]} is empty")
    since, until, camera, robot, near = (given.get(name) or "" for name in SCOPE)
    if (os.sep in camera or camera in (os.curdir, os.pardir)) and os.path.exists(camera):  # noqa: PTH110
        camera = os.path.abspath(camera)  # noqa: PTH100 (as it was stored)
    place = None
    if near:
        parts = near.split(",", 4)
        x, y, radius = _numbers(",".join(parts[:3]), 3, "--near", "X,Y,RADIUS in metres")
        frame, run = (*parts[3:], *(Near.frame, Near.run)[len(parts) - 3 :])
        place = Near(x, y, radius, frame, run)
    return Scope(
        parse_time(since) if since else None, parse_time(until, end=True) if until else None, camera, robot, place
    )


def _numbers(text: str, count: int, option: str, form: str) -> list[float]:
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != count or not all(map(math.isfinite, values)):
        raise RoseError(f"{option} is {text!r}; give {form}")
    return values


def _spread(name: str, build: Callable[..., Any], options: dict[str, Any]) -> Callable[[Command], Command]:
    """Replaces the parameter `name` by `options`, each an annotation and a default, from which `build` makes it."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> None:
            built = build(**{key: given.pop(key) for key in options})
            command(**given, **{name: built})

        kept = [each for each in inspect.signature(command).parameters.values() if each.name != name]
        added = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for key, (annotation, default) in options.items()
        ]
        wrapper.__signature__ = inspect.Signature(kept + added)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in kept + added}
        return wrapper

    return decorate
