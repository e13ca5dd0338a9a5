"""From keyframes to a recording: the one pipeline behind the nodes, the command and the Python API."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros import pixels, threads
from rose_ros.features import make_front_end
from rose_ros.features.protocol import Regions
from rose_ros.models import make_model
from rose_ros.recording.atom_map import place_atoms
from rose_ros.recording.keyframes import Shot
from rose_ros.records import Clip, Identity, Image, Keyframe, Recording
from rose_ros.settings import Settings


@dataclass(frozen=True)
class Described:
    keyframe: Keyframe
    regions: Regions
    image: Image | None = None  # for watches; `learn` does not need it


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

    def describe(self, shots: Sequence[Shot]) -> list[Described]:
        features = self.front_end.describe([shot.image for shot in shots])
        return [
            Described(self._keyframe(shot), regions, shot.image) for shot, regions in zip(shots, features, strict=True)
        ]

    def learn(self, clip: Clip, described: Sequence[Described]) -> Recording:
        regions = [one.regions for one in described]
        arrays = self.model.learn(np.concatenate([one.rows for one in regions]))
        return Recording(clip, [one.keyframe for one in described], arrays | place_atoms(self.model, arrays, regions))

    def _keyframe(self, shot: Shot) -> Keyframe:
        return Keyframe(
            shot.stamp, shot.size, shot.locate(), pixels.pack(shot.image) if self.settings.pictures else b""
        )
