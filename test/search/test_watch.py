from dataclasses import replace

import pytest

from rose_ros import Rose, RoseError, Settings
from rose_ros.demo import footage
from rose_ros.records import SECOND, Identity
from rose_ros.search.watch import Watcher


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    rose = Rose(tmp_path_factory.mktemp("watch"))
    for name in "cup", "cat":
        rose.teach(name, footage.thing(name))
        rose.memory.objects.watch(name)
    return rose.memory


@pytest.fixture
def show(memory, pipeline, views):
    """show((second, view)...) -> (second, name) of the alerts."""
    watcher = Watcher(memory, pipeline, Settings(min_confidence=0.6))

    def run(*timeline):
        alerts = []
        watcher.refresh()
        for second, name in timeline:
            keyframe = replace(views[name].keyframe, stamp=second * SECOND)
            alerts += watcher.check("/camera", replace(views[name], keyframe=keyframe))
        return [(alert.sighting.stamp // SECOND, alert.name) for alert in alerts]

    return run


def test_each_encounter_is_reported_once(show):
    names = ["park", "cup", "cup", "garage", "far cup", "cup", *["bricks", "launchpad"] * 4, "far cup", "cup"]
    assert show(*enumerate(names)) == [(1, "cup"), (14, "cup")]


def test_an_object_that_stays_before_a_parked_camera_is_one_encounter(show):
    assert show((0, "cup"), (3600, "cup"), (7200, "cup")) == [(0, "cup")]


def test_an_object_taken_from_a_parked_camera_and_brought_back_is_two(show):
    assert show((0, "cup"), (10, "launchpad"), (600, "cup")) == [(0, "cup"), (600, "cup")]


def test_a_watch_ends_and_starts_without_a_restart(show, memory):
    memory.objects.watch("cup", False)
    assert show((0, "cup")) == []
    memory.objects.watch("cup", True)
    assert show((1, "cup")) == [(1, "cup")]


def test_setting_a_watch_again_reports_again_but_setting_another_does_not(show, memory):
    assert show((0, "cup")) == [(0, "cup")]
    memory.objects.watch("cat")
    assert show((1, "cup")) == []
    memory.objects.watch("cup")
    assert show((2, "cup")) == [(2, "cup")]


def test_a_watch_that_could_never_report_is_refused(tmp_path, memory):
    paper = Rose(tmp_path)
    paper.memory.adopt(Identity("paper", "dictionary", "any"))
    paper.memory.objects.put("cup", memory.objects.get("cup"))
    with pytest.raises(RoseError, match="second look"):
        paper.watch("cup")
