"""Slow requests are served on a thread, so that the quick services, the timers and shutdown never wait for them."""

import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.node import Node
from rclpy.task import Future

from rose_ros.errors import RoseError

MAX_REQUESTS = 8  # at once, in work or waiting; any more are told that the node is busy

T = TypeVar("T")


class Worker:
    """One job at a time, in order. Its methods belong to the executor's thread."""

    def __init__(self, node: Node, name: str) -> None:
        self._node = node
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future] | None] = queue.SimpleQueue()
        self._open = 0
        self._closing = False
        self._thread = threading.Thread(target=self._work, name=f"rose-{name}", daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        return not self._open

    async def do(self, job: Callable[[], T]) -> T:
        self._refuse_if_closing()
        if self._open >= MAX_REQUESTS:
            raise RoseError(f"busy: {self._open} requests are ahead of this one; ask again later")
        self._open += 1
        try:
            self._jobs.put((job, done := Future(executor=self._node.executor)))
            result: T
            result, error = await done
        finally:
            self._open -= 1
        if error:
            raise error
        return result

    def close(self) -> None:
        """Jobs that have not begun are refused."""
        self._closing = True
        self._jobs.put(None)

    def _refuse_if_closing(self) -> None:
        if self._closing:
            raise RoseError("the node is shutting down")

    def _work(self) -> None:
        for job, done in iter(self._jobs.get, None):
            try:
                self._refuse_if_closing()
                done.set_result((job(), None))
            except Exception as error:
                done.set_result((None, error))
            self._node.executor.wake()
            del job, done  # a request's images must not stay in memory until the next
