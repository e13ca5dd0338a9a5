"""A clip's keyframes as stretches of time: each was in view until the next one, the clip's end or a hole."""

from rose_ros.memory.scope import in_scope
from rose_ros.memory.store import Memory
from rose_ros.records import SECOND, Clip, Keyframe, Scope


def moments(memory: Memory, clip: Clip, scope: Scope) -> dict[int, tuple[Keyframe, int]]:
    """The keyframes in scope, by index, each with the time until which the view stayed the same."""
    stored = memory.keyframes(clip.id)
    if clip.open:  # it may have grown since it was listed, past the times that an answer says it covers
        stored = [keyframe for keyframe in stored if keyframe.stamp <= clip.end]
    # A change is noticed within a second, so a longer wait for the next keyframe means that nothing changed.
    ends = [keyframe.stamp - 3 * SECOND // 2 for keyframe in stored[1:]] + [clip.held_until]
    # Or that keyframes were dropped, and then the view lasted until the hole at most.
    holes = [start for start, _ in memory.holes(clip.id)]
    held = [
        (key, max(key.stamp, min([end, *(start for start in holes if start >= key.stamp)])))
        for key, end in zip(stored, ends, strict=False)
    ]
    return {n: one for n, one in enumerate(held) if in_scope(scope, *one)}
