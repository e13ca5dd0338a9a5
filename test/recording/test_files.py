import shutil

import numpy as np
import PIL.Image
import pytest

from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.recording import files
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import SECOND, Scope
from rose_ros.settings import Settings

SETTINGS = Settings(clip_seconds=1.0, robot="r2")


class Counting(Pipeline):
    described = 0

    def add(self, shots):
        self.described += len(shots)
        return super().add(shots)


@pytest.fixture(scope="module")
def pipeline():
    return Counting(SETTINGS)


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory") as memory:
        yield memory


def test_an_interrupted_repeated_or_renamed_file_adds_each_clip_once(tmp_path, memory, pipeline, videos):
    def interrupt(done, total):
        if memory.clips():
            raise KeyboardInterrupt

    pipeline.described, progress = 0, []
    with pytest.raises(KeyboardInterrupt):
        files.index(memory, pipeline, SETTINGS, [videos["park"]], progress=interrupt)
    resumed = files.index(memory, pipeline, SETTINGS, [videos["park"]], progress=lambda *at: progress.append(at))
    assert (resumed.known, resumed.clips, resumed.frames, resumed.ok) == (1, 2, 15, True)
    assert (progress == sorted(progress), progress[-1]) == (True, (1, 1))

    again = files.index(memory, pipeline, SETTINGS, [videos["park"], shutil.copy(videos["park"], tmp_path / "b.mp4")])
    clips = memory.clips()
    assert (again.known, again.clips, len(clips)) == (6, 0, 3)
    assert pipeline.described == sum(len(memory.keyframes(clip.id)) for clip in clips)
    assert {(clip.source, clip.robot, clip.origin) for clip in clips} == {(str(videos["park"]), "r2", 0)}


def test_a_copied_or_renamed_file_goes_by_each_of_its_names(tmp_path, memory, pipeline, videos):
    files.index(memory, pipeline, SETTINGS, first := shutil.copy(videos["park"], tmp_path / "first.mp4"))
    files.index(memory, pipeline, SETTINGS, shutil.copy(first, tmp_path / "copy.mp4"))
    files.index(memory, pipeline, SETTINGS, moved := first.rename(tmp_path / "moved.mp4"))
    for name in "first.mp4", "copy.mp4", "moved.mp4", str(moved):
        assert [clip.source for clip in memory.clips(Scope(camera=name))] == [str(moved)] * 3
    assert memory.clips(Scope(camera="oved.mp4")) == [] and memory.load(memory.clips()[0].id)


def test_a_parked_cameras_folder_that_has_grown_adds_the_new_time(tmp_path, memory, pipeline):
    (folder := tmp_path / "frames").mkdir()
    for last in 20, 50:
        for second in range(last + 1):
            PIL.Image.fromarray(footage.scene("garage")[:90, :120]).save(folder / f"{1_700_000_000 + second}.png")
        files.index(memory, pipeline, Settings(), folder)
        assert memory.searched() == [(1_700_000_000 * SECOND, (1_700_000_000 + last) * SECOND)]


def test_an_import_past_the_budget_deletes_nothing_unless_a_budget_is_given(tmp_path, pipeline, videos, memory):
    files.index(memory, pipeline, SETTINGS, videos["cup"])
    with Memory(memory.folder, Settings(budget_mb=1)) as small:
        small.tidy()
        (memory.folder / "notes").write_bytes(bytes(490_000))
        history = memory.clips()
        with pytest.raises(RoseError, match=r"budget of 1 MB.*give budget_mb"):
            files.index(memory, pipeline, SETTINGS, videos.values())
        assert set(history) <= set(memory.clips())
        assert files.index(small, pipeline, SETTINGS, videos.values()).evicted


def test_bad_files_are_named_and_the_rest_go_on(tmp_path, memory, pipeline):
    (tmp_path / "junk.mp4").write_text("junk")
    (photos := tmp_path / "photos").mkdir()
    (photos / "1.jpg").write_text("junk")
    PIL.Image.fromarray(footage.scene("garage")).save(photos / "2.jpg")
    report = files.index(memory, pipeline, SETTINGS, [tmp_path / "lost.mp4", tmp_path / "junk.mp4", photos])
    assert (report.ok, report.clips) == (False, 1)
    assert all(name in text for name, text in zip(("lost.mp4", "junk.mp4", "1.jpg"), report.problems, strict=True))


def test_files_with_the_same_times_but_other_pixels_are_different_clips(tmp_path, memory, pipeline):
    for name in "park", "table":
        PIL.Image.fromarray(footage.scene(name)).save(tmp_path / f"{name}.png")
    assert files.index(memory, pipeline, SETTINGS, tmp_path.glob("*.png")).clips == 2


def test_a_parked_camera_is_one_keyframe_held_to_the_end(tmp_path, memory, pipeline):
    video = footage.write_video(tmp_path / "parked.mp4", [*footage.pan("garage", 1, (160, 120))] * 60, fps=2)
    assert files.index(memory, pipeline, SETTINGS, video).keyframes == 1
    assert memory.clips()[0].held_until >= 29 * SECOND


def test_black_footage_is_said_to_show_nothing(tmp_path, memory, pipeline):
    video = footage.write_video(tmp_path / "black.mp4", np.zeros((5, 48, 64, 3), np.uint8))
    report = files.index(memory, pipeline, SETTINGS, video)
    assert (report.ok, report.clips, report.notes) == (True, 0, [f"{video}: its frames show nothing"])
