"""Why a frame lacks a pose, and the cure."""

from rose_ros.geometry import naming
from rose_ros.geometry.tree import Chain, Tree

LISTED = 8  # frames, in a message
SPARSE_TOPIC = "the pose topic has no pose within 0.5 s of the frames; publish it at 2 Hz or more"


def unmounted(frame_id: str) -> str:
    """The base has a pose, and the camera has none."""
    return f"TF does not join the images' frame {frame_id!r} to the base; {_publish(frame_id)}"


def unplaced(tree: Tree, camera: str, frame_id: str, lens: Chain, base: Chain, has_topic: bool) -> str:
    """TF leads from neither of the chains to a world. With `has_topic`, a pose topic could have stood in."""
    frames, (name, *_), (base_name, *_) = tree.frames(), lens, base
    if stale := next((top for *_, top in (lens, base) if top in tree.moving), ""):
        return f"TF has no transform of {stale!r} within 0.5 s of the frames; publish it at 2 Hz or more"
    if has_topic:
        return SPARSE_TOPIC
    if not frames:
        return "there is no TF; provide /tf and /tf_static, or set pose_topic"
    if len(rivals := naming.bases(tree.base, frames, (camera, frame_id))) > 1 and base_name not in frames:
        return f"the base may be any of {', '.join(rivals)}; set base_frame"
    if name not in frames and base_name not in frames:
        known = ", ".join(sorted(frames)[:LISTED]) + ", ..." * (len(frames) > LISTED)
        return f"TF has neither {frame_id!r} nor {tree.base!r}, only {known}; set base_frame, and {_publish(frame_id)}"
    *_, top = base if base_name in frames else lens
    return f"TF ends at {top!r}, short of {tree.map!r} or odom; run odometry, or set map_frame or pose_topic"


def _publish(frame_id: str) -> str:
    return f"publish a static transform from the base to {frame_id or 'a frame_id that the driver sets'!r}"
