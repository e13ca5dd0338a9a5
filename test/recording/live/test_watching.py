import numpy as np

from rose_ros import Rose
from rose_ros.demo import footage
from rose_ros.records import Scope
from rose_ros.settings import Settings

GARAGE = list(footage.pan("garage", 8))
CUP = footage.place(next(footage.pan("launchpad", 2)), "cup")


def test_a_search_agrees_with_the_watch_as_soon_as_that_has_spoken(rig, until, pipeline, monkeypatch):
    monkeypatch.setattr(pipeline, "settings", Settings(pictures=False))  # so that it cannot look for itself
    rig = rig()
    rose = Rose(rig.memory.folder)
    rose.teach("cup", footage.thing("cup"))
    rose.watch("cup")
    rig.show([*GARAGE[:3], CUP, CUP, CUP])
    (alert,) = until(lambda: rig.alerts)
    best = rose.search(name="cup", scope=Scope(alert.sighting.stamp, alert.sighting.stamp)).matches[0]
    assert (best.seen, best.confidence, best.sighting.box) == (True, alert.confidence, alert.sighting.box)


def test_a_watch_that_fails_stops_neither_recording_nor_the_other_watches(rig):
    rig = rig()
    rose = Rose(rig.memory.folder)
    rose.teach("cup", footage.thing("cup"))
    rose.memory.objects.put("broken", {"parts": np.ones((2, 3), np.float32)})
    for name in "broken", "cup":
        rose.watch(name)
    rig.show([CUP] * 3)
    rig.until(lambda: rig.alerts)
    assert len(rig.finish()) == 1 and "the watch for 'broken' failed" in rig.recorder.trouble


def test_a_new_watch_reports_nothing_from_a_view_that_was_forgotten(rig, until):
    rig = rig()
    rose = Rose(rig.memory.folder)
    rose.teach("cup", footage.thing("cup"))
    rig.show([CUP] * 14)
    until(lambda: rig.clips)
    rose.forget(everything=True)
    rose.watch("cup")
    until(lambda: rig.recorder._watcher._verifiers)
    rig.finish()
    assert not rig.alerts and not rig.memory.clips()
