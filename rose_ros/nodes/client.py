"""Asking a running robot, for programs that are not ROS nodes themselves."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rose_ros import srv
from rose_ros.errors import RoseError
from rose_ros.nodes import messages
from rose_ros.nodes.requests import read_count
from rose_ros.nodes.topics import resolve
from rose_ros.records import EVERYTHING, Answer, Box, Photo, Scope

DISCOVERY_S = 10.0
REPLY_S = 60.0


class Client:
    """Has a ROS context and a thread of its own, which also serves whatever is added to `node`."""

    def __init__(self, namespace: str = "/rose") -> None:
        self._namespace = "/".join(["", *filter(None, namespace.split("/"))])
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        name = f"rose_client_{os.getpid()}"
        self.node = Node(name, context=self._context, start_parameter_services=False, enable_rosout=False)
        self._clients: dict[str, Any] = {}
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self) -> None:
        while not self._closing:
            self._executor.spin_once(0.5)

    def call(self, kind: Any, service: str, request: Any) -> Any:
        """The response of a service in the namespace, whether or not it is a success."""
        name = resolve(self.node, f"{self._namespace}/{service}")
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        if not self._clients[name].wait_for_service(DISCOVERY_S):
            raise RoseError(f"nobody serves {name}; check that the node runs, its namespace, and ROS_DOMAIN_ID")
        future, done = self._clients[name].call_async(request), threading.Event()
        future.add_done_callback(lambda _: done.set())
        if not future.done() and not done.wait(REPLY_S):
            raise RoseError(f"{name} did not reply within {REPLY_S:g} s")
        return future.result()

    def search(
        self,
        photos: Sequence[Photo] = (),
        name: str = "",
        scope: Scope = EVERYTHING,
        top_k: int = 10,
        latest: bool = False,
        min_confidence: float | None = None,
    ) -> Answer:
        request = srv.Search.Request(images=_views(photos), object_name=name, camera=scope.camera, robot=scope.robot)
        request.top_k, request.latest = read_count("top_k", top_k), latest
        request.min_confidence = float(min_confidence or 0)
        request.since, request.until = (messages.time_message(stamp or 0) for stamp in (scope.since, scope.until))
        if near := scope.near:
            request.near.header.frame_id, request.run = near.frame, near.run
            request.near.point.x, request.near.point.y, request.radius = map(float, (near.x, near.y, near.radius))
        return messages.read_answer(self._succeed(srv.Search, "search", request))

    def teach(self, name: str, photos: Sequence[Photo] = (), camera: str = "", box: Box | None = None) -> None:
        """From photos, or from a box in what the topic `camera` shows now."""
        boxes = [messages.roi_message(box)] if box else []
        request = srv.Teach.Request(object_name=name, images=_views(photos), camera=camera, boxes=boxes)
        self._succeed(srv.Teach, "teach", request)

    def _succeed(self, kind: Any, service: str, request: Any) -> Any:
        response = self.call(kind, service, request)
        if not response.success:
            raise RoseError(response.message)
        return response


def _views(photos: Sequence[Photo]) -> list[Any]:
    return [messages.image_message(p.image if p.alpha is None else np.dstack([p.image, p.alpha])) for p in photos]
