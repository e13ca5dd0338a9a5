"""Asking a running robot, for programs that are not ROS nodes themselves."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rose_ros import srv
from rose_ros.errors import RoseError
from rose_ros.limits import MAX_TOP_K
from rose_ros.memory import Taught
from rose_ros.nodes import messages
from rose_ros.nodes.requests import read_count
from rose_ros.nodes.topics import resolve
from rose_ros.records import EVERYTHING, Answer, Box, Clip, Example, Photo, Scope

DISCOVERY_S = 10.0
REPLY_S = 60.0


class Client:
    """Has the methods of `Rose`. Its own ROS context and thread also serve whatever is added to `node`."""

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
        text: str = "",
    ) -> Answer:
        request = srv.Search.Request(images=_views(photos), object_name=name, **_filters(replace(scope, near=None)))
        request.text, request.top_k, request.latest = text, read_count("top_k", top_k), latest
        request.min_confidence = float(min_confidence or 0)
        if near := scope.near:
            request.near.header.frame_id, request.run, request.near_object = near.frame, near.run, near.of_object
            request.near.point.x, request.near.point.y, request.radius = map(float, (near.x, near.y, near.radius))
        return messages.read_answer(self._succeed(srv.Search, "search", request))

    def teach(
        self,
        name: str,
        photos: Sequence[Photo] = (),
        replace: bool = False,
        camera: str = "",
        box: Box | None = None,
        *,
        matches: Sequence[str] = (),
    ) -> None:
        """From photos and matches, or from a box in what the topic `camera` shows now."""
        request = srv.Teach.Request(object_name=name, images=_views(photos), camera=camera, replace=replace)
        request.boxes = [messages.roi_message(box)] if box else []
        request.match_ids = list(matches)
        self._succeed(srv.Teach, "teach", request)

    def reject(self, name: str, matches: Sequence[str]) -> None:
        self._succeed(srv.Reject, "reject", srv.Reject.Request(object_name=name, match_ids=list(matches)))

    def examples(self, name: str) -> list[Example]:
        response = self._succeed(srv.ShowObject, "show_object", srv.ShowObject.Request(object_name=name))
        return list(map(messages.read_example, response.examples))

    def watch(self, name: str, on: bool = True, stream: bool = False) -> None:
        self._succeed(srv.Watch, "watch", srv.Watch.Request(object_name=name, stop=not on, stream=stream))

    def objects(self) -> list[Taught]:
        known = self._succeed(srv.ListObjects, "list_objects", srv.ListObjects.Request()).objects
        return [Taught(one.name, one.watched, one.streamed) for one in known]

    def remove(self, name: str) -> None:
        self._succeed(srv.RemoveObject, "remove_object", srv.RemoveObject.Request(object_name=name))

    def clips(self, scope: Scope = EVERYTHING, limit: int | None = None) -> list[Clip]:
        request = srv.ListClips.Request(limit=read_count("limit", limit or MAX_TOP_K), **_filters(scope))
        return list(map(messages.read_clip, self._succeed(srv.ListClips, "list_clips", request).clips))

    def forget(
        self, ids: Sequence[str] = (), scope: Scope = EVERYTHING, everything: bool = False, dry_run: bool = False
    ) -> tuple[int, int]:
        request = srv.Forget.Request(clip_ids=list(ids), everything=everything, dry_run=dry_run, **_filters(scope))
        response = self._succeed(srv.Forget, "forget", request)
        return response.forgotten, response.kept

    def _succeed(self, kind: Any, service: str, request: Any) -> Any:
        response = self.call(kind, service, request)
        if not response.success:
            raise RoseError(response.message)
        return response


def _filters(scope: Scope) -> dict[str, Any]:
    if scope.near:
        raise RoseError("a running robot takes `near` only in a search")
    until = 0 if scope.until is None else scope.until or 1  # in a request, zero means no limit
    times = {"since": messages.time_message(scope.since or 0), "until": messages.time_message(until)}
    return {"camera": scope.camera, "robot": scope.robot, **times}


def _views(photos: Sequence[Photo]) -> list[Any]:
    return [messages.image_message(p.image if p.alpha is None else np.dstack([p.image, p.alpha])) for p in photos]
