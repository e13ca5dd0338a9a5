"""Commands that look after a memory's clips: `info`, `clips`, `forget` and `check`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from rose_ros.cli.answers import clip_json, show_source
from rose_ros.cli.options import Json, Robot, Yes, open_memory, reach, with_scope, with_settings
from rose_ros.cli.terminal import complain, confirm, say, say_json, table
from rose_ros.cli.times import show_length, show_span
from rose_ros.errors import RoseError
from rose_ros.limits import MAX_TOP_K
from rose_ros.records import SECOND, Scope
from rose_ros.settings import Settings
from rose_ros.wording import count

if TYPE_CHECKING:
    from rose_ros.api import Rose
    from rose_ros.nodes.client import Client


@with_settings("memory")
def info(*, as_json: Json = False, settings: Settings) -> None:
    """Show what a memory holds."""
    with open_memory(settings) as memory:
        about = memory.info()
    if as_json:
        times = {"start": about.start and about.start / SECOND, "end": about.end and about.end / SECOND}
        return say_json(asdict(about) | times)
    made = about.identity
    lines = {
        "memory": f"{about.folder} (format {about.format})",
        "made with": made and f"preset {made.preset}, model {made.model}, features {made.fingerprint}",
        "clips": f"{about.clips:,} ({show_length(about.seconds)})",
        "times": about.start is not None and about.end is not None and show_span(about.start, about.end),
        "size": f"{about.bytes / 1e6:,.1f} of {about.budget / 1e6:,.0f} MB; {about.free / 1e6:,.0f} MB of disk free",
        "cameras": ", ".join(f"{name} ({clips:,})" for name, clips in about.cameras.items()),
        "robots": ", ".join(f"{name} ({clips:,})" for name, clips in about.robots.items()),
        "objects": str(about.objects),
    }
    for label, text in lines.items():
        if text:
            say(f"{label:11}{text}")


@with_settings("memory")
@with_scope
def clips(
    *,
    top: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the newest N.")] = None,
    as_json: Json = False,
    namespace: Robot = None,
    scope: Scope,
    settings: Settings,
) -> None:
    """List clips, newest first."""
    with reach(settings, namespace) as target:
        found = target.clips(scope, top)
        _say_left_out(target, scope)
    if namespace and not top and len(found) == MAX_TOP_K:
        complain(f"a robot lists at most {MAX_TOP_K:,} clips; --until gives the earlier ones")
    if as_json:
        for clip in found:
            say_json(clip_json(clip))
        return
    rows = ((c.id, show_span(c.start, c.held_until), show_source(c), c.robot, "open" * c.open) for c in found)
    table(("clip", "when", "source", "robot", "state"), rows, spare=["robot"])
    say(f"{count(len(found), 'clip')}.")


@with_settings("memory")
@with_scope
def forget(
    *,
    ids: Annotated[list[str] | None, typer.Argument(metavar="CLIP", help="Clip IDs.", show_default=False)] = None,
    everything: Annotated[bool, typer.Option("--everything", help="Wipe all clips. Taught objects stay.")] = False,
    yes: Yes = False,
    namespace: Robot = None,
    scope: Scope,
    settings: Settings,
) -> None:
    """Wipe the clips that match all that is given."""
    ids = ids or []
    with reach(settings, namespace) as target:
        going, staying = target.forget(ids, scope, everything, dry_run=True)
        unknown = [one for one in ids if not target.forget([one], dry_run=True)[0]] if going < len(ids) else []
        if going > staying:
            confirm(f"this forgets {going:,} of the memory's {count(going + staying, 'clip')}", yes)
        say(f"Forgot {count(target.forget(ids, scope, everything)[0], 'clip')}.")
        if scope.camera and not going and not target.clips(Scope(camera=scope.camera), 1):
            raise RoseError(f"the memory had no clip of a topic or file called {scope.camera!r}")
        _say_left_out(target, scope)
    if unknown:
        raise RoseError(f"the memory had no clip {', '.join(map(repr, unknown))}")


@with_settings("memory")
def check(*, settings: Settings) -> None:
    """Verify every byte of a memory."""
    from rose_ros.index.shortlist import refresh
    from rose_ros.memory import check as checking

    with open_memory(settings) as memory:
        report = checking.check(memory)
        if rebuilt := refresh(memory, verify=True):
            complain(f"{count(rebuilt, 'damaged file')} of the index had to be built again")
    for text in report.problems:
        complain(text)
    say(f"{count(report.clips, 'sound clip')}, {count(len(report.problems), 'problem')}.")
    raise typer.Exit(0 if report.ok else 1)


def _say_left_out(target: "Rose | Client", scope: Scope) -> None:
    """A robot's memory is not here to be asked."""
    if memory := getattr(target, "memory", None):
        for note in memory.left_out(scope):
            complain(note)
