"""From keyframes to a recording: the one pipeline behind the nodes, the command and the Python API."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rose_ros import pictures, threads
from rose_ros.features import make_front_end
from rose_ros.features.protocol import Regions
from rose_ros.models import make_model
from rose_ros.pixels import turn
from rose_ros.recording.builder import ClipBuilder
from rose_ros.recording.keyframes import PARKED, Shot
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
    last: Described | None = None  # its newest keyframe, for as long as there may be more to see in it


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

    def begin(self) -> Draft:
        return Draft(ClipBuilder(self.model), Chooser(self.front_end, self.settings.detail))

    def add(self, shots: Sequence[tuple[Draft, Shot]], hurried: Hurried = bool) -> list[Described]:
        """Describes keyframes upright, whole and zoomed, and adds each to its clip. No clip may be named twice."""
        located = [(shot, shot.locate()) for _, shot in shots]
        wholes = self.front_end.describe([turn(shot.preview, view.turns) for shot, view in located])
        described = [
            Described(Keyframe(shot.stamp, shot.size, view), [whole], turn(shot.image, view.turns))
            for (shot, view), whole in zip(located, wholes, strict=True)
        ]
        wanted = [
            [] if hurried() else draft.chooser.choose(one.image, one.windows[0])
            for (draft, _), one in zip(shots, described, strict=True)
        ]
        described = self._zoom(described, wanted, hurried)
        for (draft, _), one in zip(shots, described, strict=True):
            draft.chooser.note(one.windows[0], one.zoomed)
            draft.builder.add(one.keyframe, one.windows)
            draft.last = one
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
