import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.memory.check import check
from rose_ros.memory.merge import merge
from rose_ros.records import SECOND


@pytest.fixture
def filled(memory, recording):
    for n in range(5):
        memory.put(recording(n))
    return memory


def test_a_missing_memory_is_not_called_sound(memory):
    with pytest.raises(RoseError, match="no memory"):
        check(memory)


@pytest.mark.parametrize("page", [False, True])
def test_damaged_arrays_are_reported_and_only_their_clip_is_skipped(filled, recording, damage, page):
    damage(filled, recording(2).arrays["codes"][100].tobytes(), page)
    report = check(filled)
    assert (report.ok, report.clips, report.damaged) == (False, 4, ["c2"])
    stored = filled.arrays(filled.catalogue()[1].tolist())
    assert sorted(clip.id for clip, _ in stored.values()) == ["c0", "c1", "c3", "c4"]
    assert [start // SECOND for start, _ in filled.searched()] == [0, 10, 30, 40]


def test_a_damaged_picture_is_never_handed_out_and_forgetting_mends_the_memory(filled, recording, damage):
    damage(filled, recording(2).keyframes[1].picture[500:])
    assert (filled.picture("c2", 1), check(filled).damaged) == (b"", ["c2"])
    filled.forget(["c2"])
    assert check(filled).ok


def test_recording_and_eviction_go_on_past_a_ruined_page(filled, open_memory, recording, damage):
    damage(filled, recording(1).keyframes[2].picture[500:], page=True)
    small = open_memory(budget_mb=1)
    for n in range(5, 45):
        small.put(recording(n))
    assert not small.has("c2")
    assert small.usage()[1] <= 1e6
    assert check(small).clips == len(small.clips()) > 10


def test_merging_saves_what_is_sound(filled, open_memory, recording, damage):
    damage(filled, recording(1).keyframes[2].picture[500:], page=True)
    assert "rose merge" in check(filled).problems[-1]
    fresh = open_memory("fresh")
    assert (merge(fresh, [filled]), len(filled.damaged)) == (4, 1)
    assert check(fresh).ok


def test_a_damaged_object_is_reported_and_the_other_watches_go_on(memory, damage):
    for seed, name in enumerate(("mug", "keys")):
        memory.objects.put(name, {"parts": np.random.default_rng(seed).random(50)})
        memory.objects.watch(name, True)
    damage(memory, memory.objects.get("mug")["parts"].tobytes())
    assert check(memory).problems == ["the object 'mug' is damaged; teach it again, with replace"]
    assert list(memory.objects.watched()) == ["keys"]


def test_whichever_page_is_lost_check_says_so_without_a_traceback(filled, tmp_path):
    filled.close()
    sound = filled.database.file.read_bytes()
    for page in range(0, len(sound), 4096):
        filled.database.file.write_bytes(sound[:page] + b"\xa5" * 4096 + sound[page + 4096 :])
        try:
            with Memory(filled.folder) as memory:
                assert not check(memory).ok
        except RoseError as error:
            assert "damaged" in str(error)


def test_a_ruined_page_of_the_list_of_clips_costs_only_the_clips_on_it(memory, open_memory, recording, damage):
    for n in range(12):
        memory.put(recording(n, source=f"{n:02} is the name of this source " + "x" * 900))
    damage(memory, b"05 is the name of this source xxx", page=True)
    assert memory.catalogue().shape[1] == check(memory).clips == 8
    assert "4 clips" in check(memory).problems[0]
    assert memory.put(recording(12))
    assert (merge(open_memory("fresh"), [memory]), len(memory.damaged)) == (9, 4)


@pytest.mark.parametrize("name", ["sqlite_autoindex_clips_1", "sqlite_autoindex_clips_2", "clips_by_time"])
def test_a_ruined_look_up_table_costs_no_clip(filled, open_memory, name):
    with filled.database.read() as db:
        page = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)).fetchone()[0]
    filled.close()
    with filled.database.file.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xa5" * 4096)
    report = check(filled)
    assert (report.ok, report.clips, len(filled.searched())) == (False, 5, 5)
    assert merge(open_memory("fresh"), [filled]) == 5
