"""What the import of one bag used and left, in a few lines."""

from collections import Counter

from rose_ros.geometry import info_topic
from rose_ros.records import Recording
from rose_ros.settings import Settings
from rose_ros.sources.footage import Account, Skipped


class Summary:
    def __init__(self) -> None:
        self.accounts: list[Account] = []
        self.skipped = Skipped({})
        # By camera, of the new clips.
        self.keyframes, self.with_pose, self.with_depth = Counter[str](), Counter[str](), Counter[str]()

    def add(self, item: Account | Skipped) -> None:
        if isinstance(item, Account):
            self.accounts.append(item)
        else:
            self.skipped = item

    def count(self, recording: Recording) -> None:
        camera = recording.clip.camera
        for keyframe in recording.keyframes:
            self.keyframes[camera] += 1
            self.with_pose[camera] += bool(keyframe.viewpoint.pose)
            self.with_depth[camera] += bool(keyframe.viewpoint.depth)

    def lines(self, settings: Settings) -> list[str]:
        rows = []
        for one in self.accounts:
            rows += [("colour", f"{one.camera}: {one.describe(settings)}"), ("pose", self._pose(one))]
            rows += [("depth", self._depth(one))] if one.depth_topic else []
        rows += [("skipped", line) for line in self.skipped.lines]
        return [f"{head:9}{text}" for head, text in rows]

    def _pose(self, one: Account) -> str:
        if not (one.poses or self.with_pose[one.camera]):
            return f"none, since {one.pose_problem}" if one.pose_problem else "none"
        text = one.poses + self._share(self.with_pose, one.camera)
        if not one.aimed:
            return f"{text}; the base's only, since {one.pose_problem}"
        if self.with_pose[one.camera] < 0.9 * self.keyframes[one.camera] and one.pose_problem:
            return f"{text}; for the rest, {one.pose_problem}"
        return text if one.calibrated else f"{text}; objects' positions also need {info_topic(one.camera)}"

    def _depth(self, one: Account) -> str:
        if one.measured or self.with_depth[one.camera]:
            return one.depth_topic + self._share(self.with_depth, one.camera)
        return f"{one.depth_topic} is left unused, since {one.why_no_depth}"

    def _share(self, counts: Counter[str], camera: str) -> str:
        return f", for {counts[camera]:,} of {self.keyframes[camera]:,} keyframes" if self.keyframes[camera] else ""
