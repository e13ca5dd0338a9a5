"""Two real nodes, a camera that plays footage to them, and questions about objects shown and one not."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rose_ros.cli.answers import print_answer
from rose_ros.cli.page import Result, check_target, write_page
from rose_ros.cli.terminal import complain, say
from rose_ros.demo import footage
from rose_ros.demo.stage import RunningNode, isolate
from rose_ros.errors import RoseError, needs
from rose_ros.features.words.towers import are_at_hand
from rose_ros.records import SECOND, Image, Photo
from rose_ros.settings import Settings
from rose_ros.sources.finding import find_sources
from rose_ros.sources.footage import Remark
from rose_ros.sources.photos import load_photo
from rose_ros.sources.reading import read

CAMERA = "/camera/image_raw"
TOUR = ("launchpad", "table", "garage", "park", "portrait")
SCENE_S, FPS = 3, 10


def tour() -> Iterator[tuple[float, Image]]:
    frames = (frame for scene in TOUR for frame in footage.pan(scene, SCENE_S * FPS))
    return ((index / FPS, frame) for index, frame in enumerate(frames))


def own_footage(path: Path, seconds: float) -> Iterator[tuple[float, Image]]:
    """The start of a video, or of a bag's first camera."""
    (source, *others), first = find_sources(path), None
    if recordings := sum(not isinstance(one, Remark) for one in others):
        raise RoseError(f"{path} holds {recordings + 1} recordings; name one of them")
    for item in [source] if isinstance(source, Remark) else read(source, Settings()):
        if isinstance(item, Remark):
            complain(item.text)
            continue
        first = first or item
        if (offset := (item.frame.stamp - first.frame.stamp) / SECOND) > seconds:
            return
        if item.camera == first.camera:
            yield offset, item.frame.decode()
    if first is None:
        raise RoseError(f"{path} has no frames to play")


def middle(path: Path, seconds: float) -> Photo:
    """What is in the middle of the picture, halfway through."""
    length = max(offset for offset, _ in own_footage(path, seconds))
    image = next(image for offset, image in own_footage(path, seconds) if offset >= length / 2)
    height, width = image.shape[:2]
    return Photo(image[height // 4 : -height // 4, width // 4 : -width // 4])


def run(
    frames: Iterator[tuple[float, Image]], questions: dict[str, Photo], phrases: list[str], clip_seconds: float
) -> list[Result]:
    isolate()
    with needs("ros"):
        from rose_ros.nodes.client import Client
        from rose_ros.nodes.player import Player

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        say("Starting the recorder and search nodes. The first start downloads the network's weights (88 MB).")
        recording: dict[str, Any] = {"memory": folder / "memory", "cameras": [CAMERA], "clip_seconds": clip_seconds}
        with (
            RunningNode("recorder", folder / "recorder.log", **recording).wait_until_ready() as recorder,
            RunningNode("search", folder / "search.log", memory=folder / "memory").wait_until_ready(),
            Client() as robot,
        ):
            say(f"Playing the footage on {CAMERA} in real time.")
            Player(robot.node, CAMERA).wait_for_subscriber().play(frames)
            if recorder.stop():  # which saves the open clip
                raise RoseError(f"the recorder failed:\n{recorder.log}")
            say("Calling /rose/search.")
            results = [Result(label, [photo], robot.search([photo], top_k=3)) for label, photo in questions.items()]
            return results + [Result(f'"{text}" (in words)', [], robot.search(text=text, top_k=3)) for text in phrases]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("footage", nargs="?", type=Path, help="a video or bag to play in place of the built-in photos")
    parser.add_argument("--seconds", type=float, default=60.0, help="how much of it to play (default: 60)")
    parser.add_argument("--photo", type=Path, action="append", default=[], help="an object to ask for; may be repeated")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the answers as a page")
    options = parser.parse_args()
    try:
        if options.html:
            check_target(options.html)
        questions = {str(path): load_photo(path) for path in options.photo}
        if options.footage:
            questions = questions or {"the middle of the footage (shown)": middle(options.footage, options.seconds)}
        else:
            questions["a bottle on a far shelf, 4 % of the frame's width (shown)"] = Photo(footage.thing("bottle"))
            questions["a motorcycle, photographed from another place (shown)"] = Photo(footage.thing("motorcycle"))
        questions["a cat (not shown)"] = Photo(footage.thing("cat"))
        frames = own_footage(options.footage, options.seconds) if options.footage else tour()
        phrases = ["a cup of coffee"] if not options.footage and are_at_hand() else []
        results = run(frames, questions, phrases, 5.0 if options.footage else SCENE_S)
        for result in results:
            print()
            print_answer(result.label, result.answer)
        if options.html:
            write_page(options.html, results)
            say(f"Wrote {options.html}")
    except RoseError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
