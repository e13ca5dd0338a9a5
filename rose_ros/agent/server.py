"""The tools. None of them deletes anything."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from rose_ros.agent import replies
from rose_ros.api import Rose
from rose_ros.cli.options import TIME_HELP, parse_scope
from rose_ros.errors import RoseError
from rose_ros.features.words.loader import PATIENCE_S
from rose_ros.records import Answer
from rose_ros.search.views import load_views

if TYPE_CHECKING:
    from rose_ros.nodes.client import Client

INSTRUCTIONS = """The visual memory of a robot: what its cameras saw, when and where.
SEEN means that a second look confirmed a match. NOT SEEN covers only the footage that the answer says it searched, and
small or unusual things can be missed. UNKNOWN is neither. Act only on matches marked "seen", and check the picture.
Words find a kind of thing. To follow one particular object, teach it a name from a match and search for that name."""
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False)

Text = Annotated[str, Field(description='One thing in a few English words, such as "a red mug", or a taught name.')]
File = Annotated[str, Field(description="The path of a photo of the object, on this server's machine.")]
Time = Annotated[str, Field(description=TIME_HELP)]
Name = Annotated[str, Field(description="The object's name.")]
Matches = Annotated[tuple[str, ...], Field(description="IDs of matches, as search gave them.")]


class Tools:
    def __init__(self, target: "Rose | Client") -> None:
        self._target, self._lock = target, threading.Lock()

    def search(
        self,
        text: Text = "",
        photo: File = "",
        latest: Annotated[bool, Field(description="Put the newest sighting first, in place of the best.")] = False,
        since: Time = "",
        until: Time = "",
        camera: Annotated[str, Field(description="Only this topic or file.")] = "",
        robot: Annotated[str, Field(description="Only this robot.")] = "",
        near: Annotated[str, Field(description="X,Y,RADIUS: only with the camera within so many metres.")] = "",
        top_k: Annotated[int, Field(ge=1, le=20, description="The most matches.")] = 3,
    ) -> list[str | Image]:
        """Was a thing seen, when and where? Give `text` or `photo`. The picture is the first match, with its box."""
        filters = {"since": since, "until": until, "camera": camera, "robot": robot, "near": near}
        answer = self._ask(text, photo, latest, top_k, filters)
        return [replies.of_search(answer), *_picture(answer, only_seen=False)]

    def places(self, text: Text = "", photo: File = "", since: Time = "", until: Time = "") -> list[str | Image]:
        """Where is a thing now? Each place where it was seen, the latest first: its position, whether it has since
        gone, and a goal to drive to. The picture is the latest sighting."""
        answer = self._ask(text, photo, True, 3, {"since": since, "until": until})
        return [replies.of_places(answer), *_picture(answer, only_seen=True)]

    def teach(self, name: Name, match_ids: Matches = (), photo: File = "") -> str:
        """Name the object in a match or a photo, or add that view to a known name. Search then takes the name."""
        with _reported(), self._lock:
            self._target.teach(name, load_views(photo) if photo else (), matches=match_ids)
        return f"Taught {name!r}."

    def reject(self, name: Name, match_ids: Matches) -> str:
        """Say that a match is a look-alike and not the taught object. Teaching that match undoes it."""
        with _reported(), self._lock:
            self._target.reject(name, match_ids)
        return f"That is no longer taken for {name!r}."

    def objects(self) -> str:
        """The names that have been taught, one a line."""
        with _reported(), self._lock:
            return "\n".join(one.name for one in self._target.objects()) or "No object has been taught."

    def _ask(self, text: str, photo: str, latest: bool, top_k: int, filters: dict[str, str]) -> Answer:
        with _reported():
            scope = parse_scope(**{name: value for name, value in filters.items() if value})
            if text and isinstance(self._target, Rose):
                self._target.load_words(text, patience=PATIENCE_S)
            with self._lock:
                photos = load_views(photo) if photo else ()
                return self._target.search(photos, text=text, scope=scope, top_k=top_k, latest=latest)


def serve(target: "Rose | Client") -> None:
    """Over standard input and output, until the client closes them."""
    server, tools = MCPServer("rose", instructions=INSTRUCTIONS, log_level="WARNING"), Tools(target)
    for name, hints in {"search": READS, "places": READS, "objects": READS, "teach": ADDS, "reject": ADDS}.items():
        server.add_tool(getattr(tools, name), annotations=hints, structured_output=False)
    server.run()


def _picture(answer: Answer, only_seen: bool) -> list[Image]:
    sightings = [match.sighting for match in answer.matches[:1] if match.seen or not only_seen]
    return [Image(data=replies.picture(one), format="jpeg") for one in sightings if one and one.picture]


@contextmanager
def _reported() -> Iterator[None]:
    """The SDK hides any other error's message from the agent."""
    try:
        yield
    except RoseError as error:
        raise ToolError(str(error)) from None
