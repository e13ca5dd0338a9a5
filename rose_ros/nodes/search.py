"""The `search` node: every service that reads or edits the memory."""

import logging
import time
from contextlib import suppress
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from rose_ros import msg, srv
from rose_ros.api import Rose
from rose_ros.errors import RoseError
from rose_ros.nodes import bridge, messages, requests
from rose_ros.nodes.diagnostics import OK, WARN, memory_status, publish_diagnostics, status
from rose_ros.nodes.parameters import read_settings
from rose_ros.nodes.runtime import every, replying, run, serve
from rose_ros.nodes.rviz import Display
from rose_ros.nodes.topics import IMAGES, Follower, other_cameras

DEFAULT_TOP_K = 10
DEFAULT_LIMIT = 100
FRAME_WAIT_S = 5.0
UPKEEP_S = 30.0

log = logging.getLogger("rose_ros.nodes.search")  # __name__ is __main__ under `python -m`


class Search:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._rose = Rose.open(read_settings(node, "search"))
        self._memory = self._rose.memory
        # Loads the network now: the first caller does not wait, and missing weights show at the start.
        log.info("searching %s with the %s preset", self._memory.folder, self._rose.pipeline.identity.preset)
        bridge.working_bridge()
        self._display = Display(node)
        self._searches = 0
        self._last_search_s = 0.0
        serve(node, srv.Search, "search", self._search)
        serve(node, srv.ListClips, "list_clips", self._list_clips)
        serve(node, srv.Forget, "forget", self._forget)
        serve(node, srv.ListObjects, "list_objects", self._list_objects)
        serve(node, srv.RemoveObject, "remove_object", self._remove_object)
        serve(node, srv.Watch, "watch", self._watch)
        # In a group of its own, so that the other callbacks go on while it waits for a frame.
        node.create_service(srv.Teach, "teach", self._teach, callback_group=MutuallyExclusiveCallbackGroup())
        publish_diagnostics(node, self._report)
        every(node, UPKEEP_S, self._keep_up)

    def close(self) -> bool:
        self._rose.close()
        return True

    def _keep_up(self) -> None:
        """Indexes new clips while nobody asks, so that the first search in a week is as quick as any."""
        with suppress(RoseError):  # the next search says what is wrong
            self._rose.keep_up()

    def _search(self, request: Any, response: Any) -> None:
        began = time.monotonic()
        answer = self._rose.search(
            name=request.object_name,
            scope=requests.read_search_scope(request),
            top_k=requests.read_count("top_k", request.top_k) or DEFAULT_TOP_K,
            latest=request.latest,
            min_confidence=request.min_confidence or None,
            views=requests.read_views([*request.images, *request.compressed_images], request.boxes),
        )
        messages.write_answer(response, answer)
        self._display.show(request.object_name, answer.matches)
        self._searches += 1
        self._last_search_s = time.monotonic() - began

    def _list_clips(self, request: Any, response: Any) -> None:
        limit = requests.read_count("limit", request.limit) or DEFAULT_LIMIT
        response.clips = [messages.clip_message(c) for c in self._memory.clips(requests.read_scope(request), limit)]

    def _forget(self, request: Any, response: Any) -> None:
        requests.read_count("the number of clip_ids", len(request.clip_ids))
        response.forgotten = self._memory.forget(request.clip_ids, requests.read_scope(request), request.everything)
        response.message = f"clips forgotten: {response.forgotten}"
        self._display.show("", [])  # the latched picture may be of a forgotten clip

    def _list_objects(self, _: Any, response: Any) -> None:
        response.objects = [msg.KnownObject(name=o.name, watched=o.watched) for o in self._memory.objects.list()]

    def _remove_object(self, request: Any, _: Any) -> None:
        self._memory.objects.remove(request.object_name)

    def _watch(self, request: Any, _: Any) -> None:
        self._memory.objects.watch(request.object_name, not request.stop)

    async def _teach(self, request: Any, response: Any) -> Any:
        with replying(response):
            views = [*request.images, *request.compressed_images]
            if request.camera and views:
                raise RoseError("give either views or a camera, not both")
            if request.camera:
                views = [await self._next_frame(requests.read_text("camera", request.camera))]
            self._rose.teach(request.object_name, requests.read_views(views, request.boxes))
        return response

    async def _next_frame(self, topic: str) -> Any:
        arrival = Future(executor=self._node.executor)

        def settle(frame: Any = None) -> None:
            if not arrival.done():
                arrival.set_result(frame)

        follower = Follower(self._node, topic, IMAGES, settle, depth=1)
        follower.refresh()
        if not follower.subscribed:
            raise RoseError(f"no images are published on {follower.name}; {other_cameras(self._node)}")
        timer = every(self._node, FRAME_WAIT_S, settle)
        frame = await arrival
        follower.close()
        self._node.destroy_timer(timer)
        if frame is None:
            raise RoseError(f"no frame came on {follower.name} within {FRAME_WAIT_S:g} s")
        return frame

    def _report(self) -> list[DiagnosticStatus]:
        damaged = len(self._memory.damaged)
        level, message = (WARN, "damaged clips are skipped; run `rose check`") if damaged else (OK, "ready")
        values = {"searches": self._searches, "last_search_s": f"{self._last_search_s:.3f}", "damaged_clips": damaged}
        return [
            memory_status(self._node, self._memory, "", "readable"),
            status(self._node, "search", level, message, **values),
        ]


def main() -> None:
    run("search", Search)


if __name__ == "__main__":
    main()
