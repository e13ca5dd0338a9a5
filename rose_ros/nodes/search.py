"""The `search` node: every service that reads or edits the memory."""

import logging
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from rose_ros import action, srv
from rose_ros.api import Rose
from rose_ros.errors import RoseError
from rose_ros.features.words.loader import PATIENCE_S
from rose_ros.nodes import bridge, messages, requests
from rose_ros.nodes.diagnostics import OK, WARN, memory_status, publish_diagnostics, status
from rose_ros.nodes.objects import ObjectServices
from rose_ros.nodes.parameters import read_settings
from rose_ros.nodes.runs import with_valid_goals
from rose_ros.nodes.runtime import REQUESTS, every, replying, run, serve, spin_once
from rose_ros.nodes.rviz import Display
from rose_ros.nodes.worker import Worker
from rose_ros.records import Answer, Progress
from rose_ros.search.evidence import Report

DEFAULT_TOP_K = 10
DEFAULT_LIMIT = 100
UPKEEP_S = 30.0
RESULT_S, RESULTS = 10, 64  # an action's result can be fetched for so long, in which no more searches end
CLOSE_S = 4.0  # `ros2 launch` sends SIGTERM 5 s after SIGINT

log = logging.getLogger("rose_ros.nodes.search")  # __name__ is __main__ under `python -m`


class Search:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._rose = Rose.open(read_settings(node, "search"))
        self._memory = self._rose.memory
        # Loads the network now: the first caller does not wait, and missing weights show at the start.
        log.info("searching %s with the %s preset", self._memory.folder, self._rose.pipeline.identity.preset)
        bridge.working_bridge()
        self._display = Display(node, self._memory, self._withdraw_results)
        self._results: deque[Any] = deque(maxlen=RESULTS)  # the action's, which a client may still fetch
        self._searches = 0
        self._last_search_s = 0.0
        # Apart, so that forgetting never waits for a search, nor a search for a download.
        self._network, self._edits, self._loads = (Worker(node, name) for name in ("network", "edits", "loads"))
        serve(node, srv.Search, "search", self._search)
        serve(node, srv.ListClips, "list_clips", self._list_clips)
        serve(node, srv.Forget, "forget", self._forget)
        ObjectServices(node, self._rose, self._network, self._edits)
        self._action = ActionServer(
            node,
            action.FindObject,
            "find_object",
            self._find_object,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
            goal_service_qos_profile=REQUESTS,
            result_service_qos_profile=REQUESTS,
            result_timeout=RESULT_S,
        )
        publish_diagnostics(node, self._report)
        every(node, UPKEEP_S, self._keep_up)

    def close(self) -> bool:
        """Replies to the requests that are open."""
        workers, deadline = (self._network, self._edits, self._loads), time.monotonic() + CLOSE_S
        for worker in workers:
            worker.close()
        self._rose.close()
        while not all(worker.idle for worker in workers) and time.monotonic() < deadline:
            spin_once(self._node, 0.05)
        spin_once(self._node, 0.05)  # an action's result goes out after its callback has ended
        self._display.clear()
        return all(worker.idle for worker in workers)

    def _keep_up(self) -> None:
        """Indexes new clips while nobody asks, so that the first search in a week is as quick as any."""
        with suppress(RoseError):  # the next search says what is wrong
            self._rose.keep_up()

    async def _search(self, request: Any, response: Any, progress: Report = bool, patience: float = PATIENCE_S) -> None:
        response.verdict = "unknown"  # also when the request fails
        scope = requests.read_search_scope(request)
        top_k = requests.read_count("top_k", request.top_k) or DEFAULT_TOP_K

        if request.text:
            deadline = time.monotonic() + patience
            await self._loads.do(lambda: self._rose.load_words(request.text, progress, deadline - time.monotonic()))

        def search() -> Answer:
            began = time.monotonic()
            progress(Progress("searching", 0, 0.0))
            answer = self._rose.search(
                requests.read_views([*request.images, *request.compressed_images], request.boxes),
                name=request.object_name,
                text=request.text,
                scope=scope,
                top_k=top_k,
                latest=request.latest,
                min_confidence=request.min_confidence or None,
                progress=progress,
            )
            self._searches, self._last_search_s = self._searches + 1, time.monotonic() - began
            return answer

        answer, namespace = await self._network.do(search), self._node.get_namespace()
        answer = with_valid_goals(answer, self._memory.folder, namespace, self._rose.settings.map_name)
        messages.write_answer(response, answer)
        self._display.show(request.object_name or request.text, answer)

    async def _find_object(self, handle: Any) -> Any:
        last: Progress | None = None

        def progress(now: Progress) -> None:
            nonlocal last
            if handle.is_cancel_requested:
                raise RoseError("the search was cancelled")
            if now != last:
                handle.publish_feedback(action.FindObject.Feedback(**asdict(last := now)))

        with replying(result := action.FindObject.Result()):
            await self._search(handle.request, result, progress, math.inf)
        (handle.succeed if result.success else handle.canceled if handle.is_cancel_requested else handle.abort)()
        self._results.append(result)
        return result

    def _withdraw_results(self) -> None:
        while self._results:
            result = self._results.pop()
            messages.write_answer(result, Answer("unknown", "unknown: clips were forgotten since; ask again"))

    def _list_clips(self, request: Any, response: Any) -> None:
        limit = requests.read_count("limit", request.limit) or DEFAULT_LIMIT
        response.clips = [messages.clip_message(c) for c in self._memory.clips(requests.read_scope(request), limit)]

    async def _forget(self, request: Any, response: Any) -> None:
        requests.read_count("the number of clip_ids", len(request.clip_ids))
        asked = request.clip_ids, requests.read_scope(request), request.everything
        response.forgotten, response.kept = await self._edits.do(lambda: self._rose.forget(*asked, request.dry_run))
        counted = f"clips {'to forget' if request.dry_run else 'forgotten'}: {response.forgotten}"
        response.message = "; ".join([counted, *self._memory.left_out(asked[1])])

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
