"""Whether this machine has the weights, the disk and the CPU."""

import math
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from rose_ros import pictures
from rose_ros.doctor.findings import Examination, Finding, split_cure
from rose_ros.errors import RoseError
from rose_ros.features import weights
from rose_ros.memory import Memory
from rose_ros.memory.budget import MB
from rose_ros.pixels import resize, scale_down
from rose_ros.recording.keyframes import PREVIEW_SIDE, SOURCE_SIDE
from rose_ros.recording.pipeline import BATCH, Pipeline
from rose_ros.recording.zoom import REFILL
from rose_ros.records import Identity, Image
from rose_ros.settings import Settings
from rose_ros.wording import count

SHARE = 0.75  # of each second, for keyframes; the rest is for decoding frames and storing clips
MOST_DETAIL = 4.0
TRIES = 3

_found = partial(Finding, about="this machine")


def check_machine(settings: Settings, examined: Examination) -> list[Finding]:
    """Downloads nothing, and changes no memory."""
    try:
        with Memory(settings.folder, settings) as memory:
            identity, disk = memory.identity, _disk(memory)
            try:
                pipeline, network = _load(settings, identity)
                if pipeline:
                    memory.verify(pipeline.identity)
            except RoseError as error:
                text, cure = split_cure(str(error).replace(f": {weights.CURE}", f"; {weights.CURE}"), "see above")
                pipeline, network = None, _found("fail", check="weights", text=text, cure=cure)
    except RoseError as error:
        text, cure = split_cure(str(error), "set memory to another folder")
        return [_found("fail", check="disk", text=text, cure=cure)]
    return [network, disk, *([_speed(pipeline, examined)] if pipeline else [])]


def _disk(memory: Memory) -> Finding:
    place = next(folder for folder in (memory.folder.absolute(), *memory.folder.absolute().parents) if folder.exists())
    if not (place.is_dir() and os.access(place, os.W_OK)):
        return _found("fail", check="disk", text=f"{place} cannot be written", cure="set memory to another folder")
    free, (_, used), budget = shutil.disk_usage(place).free, memory.usage(), memory.budget
    text = f"{memory.folder} has {used / MB:,.0f} of its {budget.limit / MB:,.0f} MB; {free / MB:,.0f} MB are free"
    if free <= budget.floor:
        return _found("fail", check="disk", text=text, cure="free some disk, or lower min_free_mb")
    if (room := used + free - budget.floor) < budget.limit:
        return _found("warn", check="disk", text=text, cure=f"free some disk, or set budget_mb to {max(1, room // MB)}")
    return _found("ok", check="disk", text=text)


def _load(settings: Settings, identity: Identity | None) -> tuple[Pipeline | None, Finding]:
    is_paper = (settings.preset or (identity and identity.preset)) == "paper"
    if not settings.weights and not weights.cached(weights.VGG if is_paper else weights.DINO, weights.FILE):
        text = "not here yet, so the first start needs a network, and the CPU was not timed"
        return None, _found("warn", check="weights", text=text, cure=f"for a robot without one, {weights.CURE}")
    return Pipeline(settings, identity), _found(
        "ok", check="weights", text=f"sound, in {settings.weights or 'the cache'}"
    )


def _speed(pipeline: Pipeline, examined: Examination) -> Finding:
    """A moving camera gives a keyframe a second, and each unit of `detail` adds REFILL windows to that."""
    image, front_end = _sample(examined), pipeline.front_end
    preview, areas = scale_down(image, PREVIEW_SIDE), [(n / 10, 0.4, n / 10 + 0.2, 0.6) for n in range(BATCH)]
    whole = _seconds(lambda: front_end.describe([preview]))
    whole += _seconds(lambda: pictures.pack(image, areas)) if pipeline.settings.pictures else 0
    zooms = pipeline.identity.preset != "paper"
    window = _seconds(lambda: front_end.zoom(image, areas)) / BATCH if zooms else 0
    return judge_speed(whole, window, max(1, examined.cameras), pipeline.settings)


def judge_speed(whole: float, window: float, cameras: int, settings: Settings) -> Finding:
    """From the seconds that a whole keyframe and a zoomed window take."""
    found = partial(_found, check="detail")
    load = f"{count(cameras, 'moving camera')} on {count(settings.threads, 'thread')}"
    took, spare = f"a keyframe takes {whole * 1000:.0f} ms", SHARE / cameras - whole
    if spare < 0:
        text = f"{took}, too long for {load}: live, some will be dropped"
        return found("warn", text=text, cure="set detail to 0, and raise threads or record fewer cameras")
    if not window:
        return found("ok", text=f"{took}, which keeps up with {load}")
    detail = min(MOST_DETAIL, math.floor(10 * spare / (REFILL * window) + 1e-9) / 10)
    text = f"{took} and a window {window * 1000:.0f} ms, which affords detail {detail:g} for {load}"
    if detail < settings.detail:
        return found(
            "warn", text=f"{text}; live, zooming stops there", cure=f"raise threads, or set detail to {detail:g}"
        )
    return found("ok", text=text)


def _sample(examined: Examination) -> Image:
    with suppress(RoseError):
        if examined.sample:
            return scale_down(examined.sample.decode(), SOURCE_SIDE)
    return resize(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), 640, 480)


def _seconds(work: Callable[[], object]) -> float:
    """The best of a few tries, since the first also warms up."""
    times = []
    for _ in range(TRIES):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)
