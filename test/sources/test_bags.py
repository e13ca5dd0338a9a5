import math
import shutil
import sqlite3
from contextlib import closing

import mcap.writer
import numpy as np
import PIL.Image
import pytest

from rose_ros.demo import footage

OPTICAL = (-0.5, 0.5, -0.5, 0.5)
FRAMES = np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8)


def film(ros, topic="/cam/image", numbers=range(30)):
    """Recorded 30 ms after it was taken."""
    return [(topic, n / 10 + 0.03, ros.raw(FRAMES[n], time=n / 10)) for n in numbers]


def assert_film(ros, taken, numbers=range(30)):
    assert [each.frame.stamp for each in taken] == [ros.stamp(n / 10) for n in numbers]
    assert np.array_equal([each.frame.decode() for each in taken], FRAMES[list(numbers)])


def part(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml")


@pytest.mark.parametrize("given", ["folder", "file", "no metadata"])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", "STORAGE"), *((s, c) for s in ("MCAP", "SQLITE3") for c in (None, "FILE", "MESSAGE"))],
)
def test_every_kind_of_ros2_bag(tmp_path, ros, read, storage, compression, given):
    bag = ros.bag(tmp_path / "bag", film(ros), storage, compression).rename(tmp_path / "50% of #1?")
    if given == "no metadata":
        (bag / "metadata.yaml").unlink()
    before = sorted(bag.iterdir())
    taken, remarks = read(part(bag) if given == "file" else bag)
    assert_film(ros, taken)
    assert (remarks, sorted(bag.iterdir())) == ([], before)


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_bag_with_poses_and_intrinsics(tmp_path, ros1, read, compression):
    others = [("/tf", t, ros1.tf(t, "/map", "/optical", (t, 0, 0), OPTICAL)) for t in range(4)]
    others += [("cam/camera_info", 0, ros1.info(64, 48, 32))]
    taken, remarks = read(ros1.bag(tmp_path / "a.bag", others + film(ros1, "cam/image"), compression=compression))
    assert_film(ros1, taken)
    view = taken[15].frame.locate()
    assert (view.pose.frame, view.pose.position[0], view.intrinsics[0], remarks) == ("map", 1.5, 0.5, [])


@pytest.mark.parametrize("chunked", [False, True])
def test_a_ros1_recording_in_mcap_with_or_without_chunks(tmp_path, ros1, read, chunked):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = mcap.writer.Writer(file, chunk_size=20_000, use_chunking=chunked)
        writer.start()
        channel = writer.register_channel("/a", "ros1", writer.register_schema("sensor_msgs/Image", "ros1msg", b""))
        for _, _, msg in film(ros1):
            writer.add_message(channel, 0, bytes(ros1.store.serialize_ros1(msg, msg.__msgtype__)), 0)
        writer.finish()
    assert_film(ros1, read(tmp_path / "a.mcap")[0])


def test_a_humble_bag_has_no_type_definitions(tmp_path, ros, read):
    bag = ros.bag(tmp_path / "bag", film(ros), "SQLITE3")
    with closing(sqlite3.connect(part(bag))) as db:
        db.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert_film(ros, read(bag)[0])


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_one_recording_with_the_static_links_of_its_first_part(tmp_path, ros, read, storage):
    (tmp_path / "run").mkdir()
    for index in range(11):
        static = [("/tf_static", 0, ros.tf(0, "map", "optical", (1, 2, 3), OPTICAL))] * (index == 0)
        file = part(ros.bag(tmp_path / f"{index}", static + film(ros, numbers=[index]), storage))
        file.rename(tmp_path / "run" / f"run_{index}{file.suffix}")
    taken, _ = read(tmp_path / "run")
    assert_film(ros, taken, range(11))
    assert taken[10].frame.locate().pose.position == (1, 2, 3)


def test_a_part_that_the_metadata_lists_but_is_missing_is_a_loss(tmp_path, ros, read):
    bag = ros.bag(tmp_path / "bag", film(ros))
    part(bag).rename(bag / "bag_1.mcap")
    taken, (remark,) = read(bag)
    assert (len(taken), remark.lost, remark.text.endswith(": missing")) == (30, True, True)


@pytest.mark.parametrize("compression", [None, "FILE"])
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_cut_off_bag_keeps_its_start_and_reports_the_loss(tmp_path, ros, read, storage, compression):
    file = part(ros.bag(tmp_path / "bag", film(ros), storage, compression))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    taken, remarks = read(file.parent)
    assert 8 < len(taken) < 30
    assert_film(ros, taken, range(len(taken)))
    assert remarks[0].lost
    assert "cut off" in remarks[0].text


def test_messages_still_in_a_killed_recorders_log_are_read(tmp_path, ros, read):
    file = part(ros.bag(tmp_path / "bag", film(ros, numbers=range(29)), "SQLITE3"))
    data = ros.store.serialize_cdr(film(ros)[29][2], "sensor_msgs/msg/Image")
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, ?, ?)", (ros.stamp(3), data))
        shutil.copytree(file.parent, tmp_path / "killed")
    assert_film(ros, read(tmp_path / "killed")[0])


def test_an_unindexed_ros1_bag_gets_the_cure(tmp_path, ros1, read):
    file = ros1.bag(tmp_path / "a.bag", film(ros1))
    file.write_bytes(file.read_bytes()[:100_000])
    taken, (remark,) = read(file)
    assert (taken, remark.lost) == ([], True)
    assert "rosbag reindex" in remark.text


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd"])
@pytest.mark.parametrize("content", [b"", b"\xff not a bag" * 100])
def test_what_is_no_bag_is_a_loss(tmp_path, read, name, content):
    (tmp_path / name).write_bytes(content)
    taken, (remark,) = read(tmp_path / name)
    assert (taken, remark.lost) == ([], True)


def test_all_cameras_are_used_unless_topics_say(tmp_path, ros, read):
    depth = [("/range", 0, ros.raw(np.ones((4, 4), np.uint16), "16UC1"))]
    bag = ros.bag(tmp_path / "bag", [*film(ros, "/a"), ("/b/compressed", 0, ros.compressed(FRAMES[0])), *depth])
    taken, (remark,) = read(bag)
    assert {each.camera for each in taken} == {"/a", "/b/compressed"}
    assert (remark.lost, remark.text.split(";")[0]) == (False, "cannot read /range: 16UC1 is a depth encoding")
    taken, remarks = read(bag, ["a"])
    assert ({each.camera for each in taken}, remarks) == ({"/a"}, [])
    taken, remarks = read(bag, ["/range", "/c"])
    assert (taken, [remark.lost for remark in remarks]) == ([], [True, True])
    assert "/a, /b/compressed" in remarks[1].text


def test_zero_stamps_give_way_to_the_times_of_recording(tmp_path, ros, read):
    taken, (remark,) = read(
        ros.bag(tmp_path / "bag", [("/a", n / 10, ros.raw(FRAMES[n], time=None)) for n in range(30)])
    )
    assert_film(ros, taken)
    assert (remark.lost, "zero" in remark.text) == (False, True)


def test_a_looped_bag_gives_each_lap_its_own_poses(tmp_path, ros, read):
    entries = []
    for lap in range(3):
        for t in range(5):
            entries += [("/a", t, ros.raw(FRAMES[0], time=t)), ("/tf", t, ros.tf(t, "map", "optical", (t, lap, 0)))]
    places = [each.frame.locate().pose.position[:2] for each in read(ros.bag(tmp_path / "bag", entries))[0]]
    assert places == [(t, lap) for lap in range(3) for t in range(5)]


def test_two_robots_in_one_bag_keep_their_own_poses_and_runs(tmp_path, ros, read):
    entries = [(f"/r{n}/tf", 0, ros.tf(0, "odom", "optical", (n, 0, 0))) for n in (1, 2)]
    entries += film(ros, "/r1/image", [0]) + film(ros, "/r2/image", [0])
    first, second = (each.frame.locate().pose for each in read(ros.bag(tmp_path / "bag", entries))[0])
    assert (first.position[0], second.position[0], first.run != second.run) == (1, 2, True)


def test_a_pose_topic_is_used_when_named_or_usual_but_a_goal_is_not(tmp_path, ros, read):
    entries = [("/goal_pose", 0, ros.pose(0, "map", (7, 0, 0))), *film(ros, numbers=[0])]

    def pose(name, extra=(), **settings):
        return read(ros.bag(tmp_path / name, [*entries, *extra]), **settings)[0][0].frame.locate().pose

    assert pose("a") is None
    assert pose("b", pose_topic="goal_pose").position[0] == 7
    assert pose("c", [("/pose", 0, ros.pose(0, "map", (3, 0, 0)))]).position[0] == 3


def test_a_search_in_a_bag_gives_pose_and_goal_through_map_odom_base_and_camera(tmp_path, ros, command):
    entries = [("/cam/camera_info", 0, ros.info(640, 480, 320))]
    entries += [("/tf_static", 0, ros.tf(None, "base_link", "optical", (0.2, 0, 1), OPTICAL))]
    for n, frame in enumerate(footage.pan("launchpad", 15)):
        image = footage.place(frame, "cup") if 5 <= n < 10 else frame
        entries += [("/cam/image/compressed", n / 5, ros.compressed(image, time=n / 5))]
    for t in np.arange(-0.15, 3.5, 0.5):  # after all the images, and at other times
        entries += [("/tf", t, ros.tf(t, "map", "odom", (10, 0, 0), ros.turn(math.pi / 2)))]
        entries += [("/tf", t, ros.tf(t, "odom", "base_link", (t, 0, 0.1)))]
    PIL.Image.fromarray(footage.thing("cup")).save(tmp_path / "cup.png")
    memory = "--memory", tmp_path / "memory"
    assert command("index", ros.bag(tmp_path / "bag", entries), *memory).code == 0

    (match,) = command("search", tmp_path / "cup.png", "--json", *memory).json[0]["matches"]
    t, (x, _, width, _) = match["offset_s"], match["box"]
    assert 1 <= t < 2
    assert (match["source"], match["camera"], match["start"]) == (str(tmp_path / "bag"), "/cam/image/compressed", 1.7e9)
    assert match["pose"]["position"] == pytest.approx([10, t + 0.2, 1.1])
    assert (match["goal"]["frame"], match["goal"]["position"]) == ("map", pytest.approx([10, t, 0]))
    assert match["goal"]["orientation"] == pytest.approx(ros.turn(math.pi / 2 - math.atan((x + width / 2 - 320) / 320)))
    for near, clips in ("10,1.5,1", 1), ("0,0,1", 0), ("10,1.5,1,odom", 0):
        assert len(command("clips", "--near", near, "--json", *memory).json) == clips


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "ROS1"])
def test_random_damage_gives_frames_or_remarks(tmp_path, ros, ros1, read, storage):
    kit, rng = ros1 if storage == "ROS1" else ros, np.random.default_rng(0)
    entries = [("/a", n, kit.raw(FRAMES[0, :2, :2], time=n)) for n in range(20)]
    entries += [("/tf", n, kit.tf(n, "map", "optical", (n, 0, 0))) for n in range(20)]
    bag = kit.bag(tmp_path / "a.bag", entries, storage)
    file = part(bag) if bag.is_dir() else bag
    whole = np.fromfile(file, np.uint8)
    for _ in range(40):
        data = whole.copy()
        data[rng.choice(np.flatnonzero(whole), 4)] = rng.integers(256, size=4)
        data.tofile(file)
        taken, remarks = read(file)
        assert taken or remarks
        assert all(np.isfinite(pose.position).all() for each in taken if (pose := each.frame.locate().pose))
