"""The search node's services for named objects."""

from typing import Any

from rclpy.node import Node
from rclpy.task import Future

from rose_ros import msg, pixels, srv
from rose_ros.api import Rose
from rose_ros.errors import RoseError
from rose_ros.nodes import messages, requests
from rose_ros.nodes.runtime import every, serve
from rose_ros.nodes.topics import IMAGES, Follower, other_cameras, resolve
from rose_ros.nodes.worker import Worker
from rose_ros.records import Photo, Scope

FRAME_WAIT_S = 5.0


class ObjectServices:
    def __init__(self, node: Node, rose: Rose, network: Worker, edits: Worker) -> None:
        self._node, self._rose, self._memory, self._network, self._edits = node, rose, rose.memory, network, edits
        serve(node, srv.Teach, "teach", self._teach)
        serve(node, srv.Reject, "reject", self._reject)
        serve(node, srv.ShowObject, "show_object", self._show_object)
        serve(node, srv.ListObjects, "list_objects", self._list_objects)
        serve(node, srv.RemoveObject, "remove_object", self._remove_object)
        serve(node, srv.Watch, "watch", self._watch)

    def _list_objects(self, _: Any, response: Any) -> None:
        response.objects = [
            msg.KnownObject(name=o.name, watched=o.watched, streamed=o.streamed) for o in self._rose.objects()
        ]

    async def _remove_object(self, request: Any, _: Any) -> None:
        await self._edits.do(lambda: self._rose.remove(request.object_name))

    async def _watch(self, request: Any, _: Any) -> None:
        await self._edits.do(lambda: self._rose.watch(request.object_name, not request.stop, request.stream))

    async def _teach(self, request: Any, _: Any) -> None:
        views, name = [*request.images, *request.compressed_images], request.object_name
        if request.camera and views:
            raise RoseError("give either views or a camera, not both")
        turns = 0
        if request.camera:
            topic = resolve(self._node, requests.read_text("camera", request.camera))
            views, turns = [await self._next_frame(topic)], self._turns(topic)

        def teach() -> None:
            photos = requests.read_views(views, request.boxes)
            upright = [Photo(pixels.turn(photo.image, turns)) for photo in photos] if turns else photos
            self._rose.teach(name, upright, request.replace, matches=request.match_ids)

        await self._network.do(teach)

    def _turns(self, camera: str) -> int:
        """As the recorder last turned this camera's frames upright."""
        clips = self._memory.clips(Scope(camera=camera), limit=1)
        return sum(last.viewpoint.turns for clip in clips for last in self._memory.keyframes(clip.id)[-1:])

    async def _reject(self, request: Any, _: Any) -> None:
        await self._network.do(lambda: self._rose.reject(request.object_name, request.match_ids))

    async def _show_object(self, request: Any, response: Any) -> None:
        examples = await self._edits.do(lambda: self._rose.examples(request.object_name))
        response.examples = list(map(messages.example_message, examples))

    async def _next_frame(self, topic: str) -> Any:
        arrival = Future(executor=self._node.executor)

        def settle(frame: Any = None) -> None:
            if not arrival.done():
                arrival.set_result(frame)

        follower = Follower(self._node, topic, IMAGES, settle, depth=1)
        follower.refresh()
        if follower.wrong_type:
            raise RoseError(f"{follower.name} has {follower.wrong_type}, not single images; teach from a match of it")
        if not follower.subscribed:
            raise RoseError(f"no images are published on {follower.name}; {other_cameras(self._node)}")
        timer = every(self._node, FRAME_WAIT_S, settle)
        frame = await arrival
        follower.close()
        self._node.destroy_timer(timer)
        if frame is None:
            raise RoseError(f"no frame came on {follower.name} within {FRAME_WAIT_S:g} s")
        return frame
