"""From the account of one camera to findings."""

from collections.abc import Iterator
from functools import partial

from rose_ros.doctor.findings import Finding, split_cure
from rose_ros.geometry import info_topic
from rose_ros.recording.keyframes import GAP
from rose_ros.records import SECOND
from rose_ros.settings import Settings
from rose_ros.sources.footage import Account, Skipped

LEAST_RATE = 2.0  # Hz; below it there is no choice of a sharp frame
LOSSY = 0.05  # of the frames
MOSTLY = 0.9
LATE = SECOND // 2
SYNCHRONISE = "synchronise the clocks with chrony or PTP, or have the driver stamp frames with ROS time"
GAPS = "check the driver's load and the link, or use the camera's compressed topic"


def check_camera(account: Account, settings: Settings, lost: int = 0, loss_cure: str = GAPS) -> list[Finding]:
    """`lost` frames are those that the middleware reports."""
    if account.problem or not account.frames:
        text, cure = split_cure(account.problem or "no frames arrive", "check the driver, or use another of its topics")
        return [Finding("fail", account.camera, "camera", text, cure)]
    checks = _camera(account, settings), _losses(account, lost, loss_cure), _clock(account), _pose(account, settings)
    return [*checks, *_geometry(account, settings)]


def check_skipped(skipped: Skipped) -> list[Finding]:
    return [Finding("ok", "other topics", "skipped", line) for line in skipped.lines]


def _camera(one: Account, settings: Settings) -> Finding:
    found, text = partial(Finding, about=one.camera, check="camera"), one.describe(settings)
    if one.frames > 1 and not one.rate:
        return found("fail", text=f"{text}; its stamps stand still", cure="have the driver stamp each frame")
    if one.rate < LEAST_RATE * MOSTLY:
        effect = "each frame is a clip" if one.rate < SECOND / GAP else "blurred frames cannot be passed over"
        return found("warn", text=f"{text}; at that rate {effect}", cure=f"publish at {LEAST_RATE:g} Hz or more")
    return found("ok", text=text)


def _losses(one: Account, lost: int, cure: str) -> Finding:
    lost = max(lost, one.missing)
    text = f"{lost:,} of {one.frames + lost:,} are lost" if lost else "none is lost"
    if lost > max(1, LOSSY * (one.frames + lost)):
        return Finding("warn", one.camera, "frames", text, cure)
    return Finding("ok", one.camera, "frames", text)


def _clock(one: Account) -> Finding:
    found = partial(Finding, about=one.camera, check="clock")
    if one.clock:
        return found("warn", text=one.clock, cure=SYNCHRONISE)
    if abs(one.lead) < LATE:
        return found("ok", text=f"frames arrive {max(0, -one.lead) / 1e6:.0f} ms after their stamps")
    text = f"stamps are {abs(one.lead) / SECOND:,.1f} s {'ahead of' if one.lead > 0 else 'behind'} their arrival"
    cure = f"nothing, for a simulation, a replay or a slow link; else {SYNCHRONISE}"
    return found("warn", text=f"{text}, and are taken as they are", cure=cure)


def _pose(one: Account, settings: Settings) -> Finding:
    found = partial(Finding, about=one.camera, check="pose")
    why, cure = split_cure(one.pose_problem, "")
    if not one.placed:
        return found("warn", text=f"none, so answers have no place or goal: {why}", cure=cure)
    if one.placed < MOSTLY:
        return found("warn", text=f"{one.poses}, for {one.placed:.0%} of the frames: {why}", cure=cure)
    if one.aimed < MOSTLY * one.placed:
        return found("warn", text=f"{one.poses}, of the base only, so objects get no position: {why}", cure=cure)
    if all(frame != settings.map_frame.lstrip("/") for _, frame in one.pose_sources):
        cure = f"run SLAM or localisation that publishes {settings.map_frame}, or set map_frame"
        return found("warn", text=f"{one.poses}, which drifts and starts anew at each boot", cure=cure)
    return found("ok", text=one.poses)


def _geometry(one: Account, settings: Settings) -> Iterator[Finding]:
    found, info = partial(Finding, about=one.camera), info_topic(one.camera)
    if one.calibrated:
        yield found("ok", check="lens", text=info)
    else:
        cure = f"calibrate the camera, and publish its CameraInfo on {info}"
        yield found("warn", check="lens", text="no calibration, so objects get no position", cure=cure)
    if not settings.depth:
        yield found("ok", check="depth", text="turned off")
    elif not one.depth_topic:
        text = "none, so a position takes views from two sides, and nothing is ever reported gone"
        yield found("warn", check="depth", text=text, cure="if the camera has depth, publish it or set depth_topic")
    elif one.measured < MOSTLY * one.aimed or not one.measured:
        usual = (
            "publish depth aligned to the colour image, at its rate" if one.aimed and one.calibrated else "see above"
        )
        why, cure = split_cure(one.why_no_depth, usual)
        yield found(
            "warn", check="depth", text=f"{one.depth_topic} serves {one.measured:.0%} of the frames: {why}", cure=cure
        )
    else:
        yield found("ok", check="depth", text=one.depth_topic)
