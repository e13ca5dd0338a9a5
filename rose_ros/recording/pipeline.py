"""From keyframes to a recording: the one pipeline behind the nodes, the command and the Python API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rose_ros import pictures, threads
from rose_ros.features import make_front_end
from rose_ros.features.protocol import Regions
from rose_ros.memory import Memory
from rose_ros.models import make_model
from rose_ros.pixels import turn
from rose_ros.recording import thumbnails
from rose_ros.recording.builder import ClipBuilder
from rose_ros.recording.keyframes import PARKED, Shot
from rose_ros.recording.revisits import Revisits
from rose_ros.recording.thinning import Thinner
from rose_ros.recording.zoom import Chooser
from rose_ros.records import Area, Identity, Image, Keyframe
from rose_ros.settings import Settings

BATCH = 8  # windows in one call of the network

Hurried = Callable[[], bool]  # whether other keyframes are waiting; zooming then stops


@dataclass(frozen=True)
class Described:
    keyframe: Keyframe
    windows: list[Regions]  # the whole frame first
    image: Image  # upright

    @property
    def zoomed(self) -> list[Area]:
        return [window.area for window in self.windows[1:]]


@dataclass
class Draft:
    """A clip that is being recorded."""

    builder: ClipBuilder
    chooser: Chooser
    revisits: Revisits | None
    last: Described | None = None  # its newest keyframe, for as long as there may be more to see in it


class _Arrival:
    """A keyframe before the network has seen it, with what earlier visits to the same view say of it."""

    def __init__(self, draft: Draft, shot: Shot) -> None:
        self.draft, self.keyframe = draft, Keyframe(shot.stamp, shot.size, shot.locate())
        self.image, self.preview = (turn(one, self.keyframe.viewpoint.turns) for one in (shot.image, shot.preview))
        self._reuse = draft.revisits.find(self.keyframe, self.preview) if draft.revisits else None
        self.reused = self._reuse.windows() if self._reuse else []
        self.changes = self._reuse.comparison.changes if self._reuse else []

    def supplement(self) -> list[Area]:
        """The windows that the reused ones lack. They stand in for the whole frame, so no hurry skips them."""
        assert self._reuse
        return self.draft.chooser.supplement(self.image, self.reused[0], self.changes, self._reuse.comparison.unseen)

    def add_to_clip(self, described: Described) -> None:
        self.draft.chooser.note(described.windows[0], described.zoomed)
        self.draft.builder.add(described.keyframe, described.windows)
        self.draft.last = described


class Pipeline:
    """`identity` is the memory's own, and stands in for a preset or model that the settings leave empty."""

    def __init__(self, settings: Settings, identity: Identity | None = None) -> None:
        preset = settings.preset or (identity.preset if identity else "default")
        model = settings.model or (identity.model if identity else "dictionary")
        threads.limit(settings.threads)
        self.settings = settings
        self.front_end = make_front_end(preset, settings)
        self.model = make_model(preset, model)
        self.identity = Identity(preset, model, self.front_end.fingerprint)

    def record_into(self, memory: Memory) -> Revisits | None:
        """Has its budget drop repeats first, and returns what lets new clips reuse the features of its views.

        Repeats are told by thresholds that hold for the default features and model alone.
        """
        if (self.identity.preset, self.identity.model) != ("default", "dictionary"):
            return None
        memory.budget.thinner = Thinner(memory)
        return Revisits(memory, self.settings.detail) if self.settings.pictures else None

    def begin(self, revisits: Revisits | None = None) -> Draft:
        return Draft(ClipBuilder(self.model), Chooser(self.front_end, self.settings.detail), revisits)

    def add(self, shots: Sequence[tuple[Draft, Shot]], hurried: Hurried = bool) -> list[Described]:
        """Describes keyframes upright, whole and zoomed, and adds each to its clip. No clip may be named twice."""
        arrivals = [_Arrival(draft, shot) for draft, shot in shots]
        wholes = iter(self.front_end.describe([one.preview for one in arrivals if not one.reused]))
        described, wanted = [], []
        for one in arrivals:
            windows = one.reused + self.front_end.zoom(one.image, one.supplement()) if one.reused else [next(wholes)]
            described.append(Described(one.keyframe, windows, one.image))
            done = one.reused or hurried()
            wanted.append([] if done else one.draft.chooser.choose(one.image, windows[0], one.changes))
        described = self._zoom(described, wanted, hurried)
        for n, (one, each) in enumerate(zip(arrivals, described, strict=True)):
            if self.settings.pictures and not (one.reused or hurried()):  # later visits may then reuse it
                keyframe = replace(each.keyframe, thumbnail=thumbnails.pack(one.preview), detail=self.settings.detail)
                described[n] = replace(each, keyframe=keyframe)
            one.add_to_clip(described[n])
        return described

    def study(self, draft: Draft, until: int, hurried: Hurried = bool) -> Described | None:
        """Zooms in on all the rest of the last keyframe, if the camera stood before it `until` long after."""
        last = draft.last
        if last is None or until - last.keyframe.stamp < PARKED or hurried():
            return None
        if not (wanted := draft.chooser.complete(last.image, last.windows[0], last.zoomed)):
            draft.last = None
            return None
        (studied,) = self._zoom([replace(last, keyframe=draft.builder.keyframes[-1])], [wanted], hurried)
        added = studied.windows[len(last.windows) :]
        draft.builder.extend(studied.keyframe, added)
        draft.last = studied if len(added) < len(wanted) else None
        return studied

    def _zoom(self, described: list[Described], wanted: list[list[Area]], hurried: Hurried) -> list[Described]:
        """With their new windows, taken in turns so that all cameras lose alike, and with their pictures."""
        described = [replace(one, windows=list(one.windows)) for one in described]
        for start in range(0, max(map(len, wanted)), BATCH):
            for one, areas in zip(described, wanted, strict=True):
                if areas[start:] and not hurried():
                    one.windows.extend(self.front_end.zoom(one.image, areas[start : start + BATCH]))
        if not self.settings.pictures:
            return described
        packed = (replace(one.keyframe, picture=pictures.pack(one.image, one.zoomed)) for one in described)
        return [replace(one, keyframe=keyframe) for one, keyframe in zip(described, packed, strict=True)]
