from dataclasses import replace

import numpy as np

from rose_ros import Clip, Pose, Rose
from rose_ros.demo import footage
from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens
from rose_ros.records import SECOND, Viewpoint
from rose_ros.search.verifying import Verification


def test_a_place_is_revisited_with_each_keyframes_own_allowance_for_windows(tmp_path, pipeline, views, monkeypatch):
    viewpoint = Viewpoint(Pose("map", "run", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5)), None, (0.75, 1.0, 0.5, 0.5))
    lens = Lens.of(viewpoint)
    viewpoint = replace(viewpoint, depth=depth.pack(np.full((480, 640), 2, np.float32), lens, lens))
    builder, zoomed, revisit = pipeline.begin().builder, {}, Verification.revisit
    for second, (name, windows) in enumerate([("cup", None), ("launchpad", 1), ("launchpad", None)]):
        keyframe = replace(views[name].keyframe, stamp=second * SECOND, viewpoint=viewpoint)
        builder.add(keyframe, views[name].windows[:windows])

    def noted(verification, footage, spot, prior):
        zoomed[spot.keyframe] = spot.zoomed
        return revisit(verification, footage, spot, prior)

    monkeypatch.setattr(Verification, "revisit", noted)
    with Rose(tmp_path) as rose:
        rose.memory.adopt(pipeline.identity)
        rose.memory.put(builder.build(Clip("a", "/camera", 0, 2 * SECOND, 2 * SECOND)))
        assert rose.search(footage.thing("cup")).seen
    assert zoomed == {1: False, 2: True}
