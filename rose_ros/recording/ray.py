"""Indexing on a Ray cluster. Workers read the files and learn the clips; only the caller touches the memory."""

import logging
import os
import re
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any
from unittest.mock import patch

from rose_ros.errors import RoseError, needs
from rose_ros.recording.pipeline import Pipeline
from rose_ros.recording.replay import Step, learn
from rose_ros.records import Identity
from rose_ros.settings import Settings
from rose_ros.sources.footage import Remark, Source

CONNECT_S = 10
RETRIES = 3  # of a source whose worker died
PRIVATE_IN = (2, 30), (2, 61)  # the first and last Ray that `_private` was checked against; pyproject.toml has them too


def spread(
    address: str,
    sources: Sequence[Source],
    settings: Settings,
    topics: Sequence[str],
    identity: Identity,
    known: set[str],
) -> Generator[tuple[Source, Step], None, None]:
    """The steps of all sources as they come, one task a source. Every worker must see the files at the same paths."""
    with _connect(address) as ray:
        task = ray.remote(num_cpus=settings.threads, max_retries=RETRIES)(_work)
        if not any(node["Resources"].get("CPU", 0) >= settings.threads for node in ray.nodes()) and address == "local":
            raise RoseError(f"threads is {settings.threads}, more than this machine has; with Ray it counts per worker")
        shared = ray.put(known)
        running = {task.remote(source, settings, topics, identity, shared): source for source in sources}
        try:
            while running:
                (stream,), _ = ray.wait(list(running))
                source = running[stream]
                try:
                    yield source, ray.get(next(stream))
                except StopIteration:
                    del running[stream]
                except ray.exceptions.RayError as error:
                    del running[stream]
                    cause = getattr(error, "cause", None) or str(error).partition("\n")[0]
                    yield source, Remark(f"its worker failed: {cause}", lost=True)
        finally:
            for stream in running:
                ray.cancel(stream)


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    if not re.fullmatch(r"local|auto|[^/]+:\d{1,5}", address):  # Ray Client (ray://) cannot stream a task's results
        raise RoseError(f"the Ray address is {address!r}; give local, or on a cluster's machine HOST:PORT or auto")
    with needs("ray"):
        import ray
    if ray.is_initialized():  # the caller's own connection
        yield ray
        return
    local: dict[str, Any] = (
        {"include_dashboard": False, "object_store_memory": 200 * 2**20} if address == "local" else {}
    )
    with _private(ray.__version__) if local else nullcontext():
        try:
            if address not in ("local", "auto"):  # Ray itself tries a wrong address for many minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), CONNECT_S).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
        except (OSError, ValueError) as error:
            raise RoseError(f"cannot reach Ray at {address}: {error}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


@contextmanager
def _private(version: str) -> Iterator[None]:
    """Keeps a local Ray to loopback. Ray has no public switch for either half of this, so no other version starts."""
    first, last = PRIVATE_IN
    if not first <= tuple(map(int, version.split(".")[:2])) <= last:
        raise RoseError(
            f"Ray {version} is not known to stay off the network when it is local; in rose_ros's folder, run: "
            "pip install '.[ray]', or start a cluster yourself and give its address"
        )
    with (
        patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        # It would take tasks from anyone on the network.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # That server asks the clouds' metadata addresses where it runs, even with statistics and dashboard off.
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@cache
def _pipeline(settings: Settings, identity: Identity) -> Pipeline:
    pipeline = Pipeline(settings, identity)
    if pipeline.identity != identity:
        raise RoseError(f"it has the features {pipeline.identity.fingerprint}, not {identity.fingerprint}")
    return pipeline


def _work(
    source: Source, settings: Settings, topics: Sequence[str], identity: Identity, known: set[str]
) -> Iterator[Step]:
    if not source.path.exists():
        raise RoseError("it cannot see the file; every machine needs it at this same path")
    yield from learn(source, _pipeline(settings, identity), settings, topics, known.__contains__)
