"""One search: rank the clips, look again at the likeliest, and give a verdict."""

from rose_ros import pixels
from rose_ros.features.protocol import Query
from rose_ros.landmarks import landmarks_of
from rose_ros.memory import Memory
from rose_ros.pipeline import Pipeline
from rose_ros.poses import goal
from rose_ros.records import Answer, Match, Scope, Sighting
from rose_ros.search.ranking import Ranker


class Searcher:
    def __init__(self, memory: Memory, pipeline: Pipeline) -> None:
        self.memory, self.pipeline = memory, pipeline
        self.ranker = Ranker(memory, pipeline.model)

    def search(self, query: Query, scope: Scope, top_k: int, latest: bool, min_confidence: float) -> Answer:
        matches = []
        for found in self.ranker.rank(query, scope, top_k):
            marks = landmarks_of(self.pipeline.model, found.arrays)
            best = int((marks.atoms @ (query.weights @ query.parts)).argmax())
            keyframe = self.memory.keyframes(found.clip.id)[marks.keyframes[best]]
            left, top, right, bottom = (marks.boxes[best] * (keyframe.size * 2)).round().astype(int).tolist()
            box = left, top, right - left, bottom - top
            stored = self.memory.picture(found.clip.id, int(marks.keyframes[best]))
            picture = pixels.to_jpeg(pixels.unpack(stored)) if stored else b""
            view = keyframe.viewpoint
            sighting = Sighting(
                keyframe.stamp, keyframe.stamp, box, keyframe.size, view.pose, goal(view, box, keyframe.size), picture
            )
            matches.append(Match(found.clip, found.error, 1 - found.error**2, found.error < 0.7, True, sighting))
        seen = any(match.seen for match in matches)
        return Answer(seen, "seen" if seen else "not seen", matches, self.memory.searched(scope))
