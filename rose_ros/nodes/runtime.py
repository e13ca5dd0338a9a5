"""What both nodes do alike: start, log, tick, reply and stop."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from rose_ros.errors import RoseError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
REQUESTS = QoSProfile(depth=400)  # past the depth, DDS drops requests unanswered; Fast DDS holds no more by default

log = logging.getLogger(__name__)


class Closeable(Protocol):
    def close(self) -> bool:
        """False if a thread had to be left running."""


class RosLog(logging.Handler):
    """Passes the library's log on to the node's, and so to /rosout."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows only one severity for each line that calls it.
        text = self.format(record)
        if record.levelno >= logging.ERROR:
            self._logger.error(text)
        elif record.levelno >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)


def run(name: str, start: Callable[[Node], Closeable]) -> None:
    """Runs a node until SIGINT or SIGTERM. `start` must make a timer, since a signal is noticed between callbacks."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    # rclpy's own handlers would shut ROS down before the last clips are announced.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, automatically_declare_parameters_from_overrides=True)
    library = logging.getLogger("rose_ros")
    library.setLevel(logging.INFO)
    library.addHandler(RosLog(node))
    library.propagate = False
    try:
        if not _spin(node, name, start(node)):
            log.error("the %s node's work did not end in time, and is cut short", name)
            os._exit(1)  # tearing Python down under a running network can crash
    except RoseError as error:
        log.error("%s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        pass  # while starting
    finally:
        node.destroy_node()
        rclpy.try_shutdown()


def _spin(node: Node, name: str, work: Closeable) -> bool:
    """Returns as `work.close` does."""
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    log.info("the %s node is ready", name)  # replay.launch.py waits for this line
    while not stop.is_set():
        spin_once(node)
    done = work.close()
    executor.shutdown()
    return done


def spin_once(node: Node, timeout_s: float | None = None) -> None:
    try:
        node.executor.spin_once(timeout_s)
    except Exception:  # such as a reply to a client that has gone
        log.exception("a callback failed")


def every(node: Node, seconds: float, callback: Callable[[], None]) -> Any:
    """A timer that goes on while simulated time stands still."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


@contextmanager
def replying(response: Any) -> Iterator[None]:
    """Sets a response's `success`, and on any failure its `message`."""
    try:
        yield
        response.success = True
    except RoseError as error:
        response.message = str(error)
    except Exception as error:
        log.exception("a request failed")
        response.message = f"the node failed on this request, and has logged why: {error!r}"


def serve(node: Node, kind: Any, name: str, handler: Callable[[Any, Any], Awaitable[None] | None]) -> None:
    """`handler` fills in the response, or raises. While an `async` one waits, other requests are taken."""

    async def callback(request: Any, response: Any) -> Any:
        with replying(response):
            if waiting := handler(request, response):
                await waiting
        return response

    node.create_service(kind, name, callback, qos_profile=REQUESTS, callback_group=ReentrantCallbackGroup())
