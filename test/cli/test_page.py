import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import pytest

from rose_ros import pictures, pixels
from rose_ros.cli import overview, plots
from rose_ros.cli.page import Result, write_page
from rose_ros.cli.times import show_time
from rose_ros.demo import footage
from rose_ros.memory import Memory, rows
from rose_ros.records import (
    SECOND,
    Answer,
    Clip,
    Keyframe,
    Match,
    Photo,
    Place,
    Pose,
    Position,
    Recording,
    Sighting,
    Viewpoint,
)

NOON = 1_700_000_000 * SECOND
MARKUP = '"><script>alert(1)<script>'
PICTURE = pictures.pack(pixels.resize(footage.scene("garage"), 64, 48))


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def place(x, y, run="a"):
    return Pose("map", run, (x, y, 0), (0, 0, 0.5**0.5, 0.5**0.5))


def match(stamp, pose=None, name="/cam", picture=b""):
    sighting = Sighting(stamp, stamp, (10, 20, 30, 40), (640, 480), pose, pose, picture)
    return Match(Clip(name, name, stamp, stamp, stamp, name, name), 0.4, 0.9, True, True, sighting)


def test_the_page_is_self_contained_and_users_text_stays_text(tmp_path):
    cup = footage.thing("cup")
    matches = [match(NOON, place(1, 2, MARKUP), MARKUP, pixels.to_jpeg(cup)), Match(Clip("b", "a.mp4", 0, 5, 5), 0.9)]
    results = [Result(MARKUP, [Photo(cup)], Answer("seen", "", matches)), Result("none", [], Answer("unknown", MARKUP))]
    write_page(tmp_path / "a.html", results)
    page = Page(tmp_path / "a.html")
    links = [value for _, attributes in page.tags for key, value in attributes.items() if key in ("src", "href")]
    assert {link[:6] for link in links} == {"data:i", "#match"}
    assert (page.find("script"), MARKUP in page.text, "Not checked" in page.text) == ([], True, True)
    assert {"x": "10", "y": "20", "width": "30", "height": "40"} in page.find("rect")


def test_the_page_shows_every_note_of_the_message(tmp_path):
    answers = Answer("seen", "seen in 1 clip; a note", [match(NOON)]), Answer("unknown", "unknown: a cause; a cure")
    write_page(tmp_path / "a.html", [Result("cup", [], answer) for answer in answers])
    text = Page(tmp_path / "a.html").text
    assert "; a note." in text and "UNKNOWN: a cause; a cure." in text and "NOT SEEN" not in text


def test_the_timeline_shows_gaps_and_keeps_videos_on_an_axis_of_their_own():
    searched = [(0, 4 * SECOND), (NOON, NOON + 10 * SECOND), (NOON + 50 * SECOND, NOON + 100 * SECOND)]
    dated, undated = plots.timelines(Answer("seen", "", [match(NOON + 75 * SECOND), match(SECOND)], searched))
    assert (dated.searched, dated.lanes["/cam"][0].x, undated.lanes["/cam"][0].x) == ([(0, 10), (50, 50)], 75, 25)


def test_the_page_shows_where_the_object_is_and_since_when_it_is_gone(tmp_path):
    places = [Place(Position("map", "a", (x, 2, 1), 0.1), NOON, NOON, None, gone) for x, gone in ((3, None), (5, NOON))]
    write_page(tmp_path / "a.html", [Result("cup", [], Answer("seen", "", [match(NOON, place(1, 2))], [], places))])
    page = Page(tmp_path / "a.html")
    balls = [one for one in page.find("circle") if "class" in one]
    assert [(one["class"], float(one["cx"])) for one in balls] == [("object", 150), ("object gone", 276)]
    assert "At map (3.00, 2.00, 1.00) ±0.10 m" in page.text and page.text.count("GONE since") == 1


def test_each_run_has_its_own_plot_with_y_upwards():
    path = [place(0, y) for y in range(11)] + [place(500, 500, "other")]
    first, second = plots.plans(Answer("seen", "", [match(0, place(0, 10)), match(0, place(3, 3, "b"))]), path)
    assert (first.marks[0].x, first.marks[0].y, first.marks[0].heading) == (plots.SIDE / 2, plots.MARGIN, -90)
    assert (first.line.count("L"), second.run, second.line) == (10, "b", "")


def test_the_headline_names_no_topic_but_the_file_that_a_time_counts_from(tmp_path):
    video = replace(match(SECOND), clip=Clip("b", "/films/a.mp4", 0, 5, 5))
    write_page(tmp_path / "a.html", [Result("cup", [], Answer("seen", "", [one])) for one in (match(NOON), video)])
    live, filed = re.findall(r"SEEN at .*", Page(tmp_path / "a.html").text)
    assert (live, filed) == (f"SEEN at {show_time(NOON)}.", "SEEN at 1.0 s in a.mp4.")


def test_no_number_hides_another_on_the_timeline_or_the_path():
    matches = [match(NOON + n * SECOND, place(n / 100, 0)) for n in range(30)]
    answer = Answer("seen", "", matches, [(NOON, NOON + 200 * SECOND)])
    (timeline,), (plan,) = plots.timelines(answer), plots.plans(answer, [])
    for marks, (width, height) in (timeline.lanes["/cam"], (plots.APART, 1)), (plan.marks, plots.BADGE):
        labels = [mark.label for mark in marks if mark.label]
        assert len(marks) == 30 and len(labels) >= 8 and all(mark.label for mark in marks[:4])
        assert all(abs(x - u) >= width or abs(y - v) >= height for (x, y), (u, v) in combinations(labels, 2))


def test_a_goal_is_drawn_facing_its_object_unless_that_is_gone():
    places = [Place(Position("map", "a", (0, 2, 1), 0.1), NOON, NOON, place(0, 1), gone) for gone in (None, NOON)]
    (plan,) = plots.plans(Answer("seen", "", [match(NOON, place(0, 0))], [], places), [])
    assert plan.goals == [(plots.SIDE / 2, plots.SIDE / 2, -90)]


def clip(second, camera="/front", frame="map", run="a", picture=PICTURE, holes=(), dated=True):
    """Ten keyframes from `second` on, of a robot that drives along x at 0.1 m/s."""
    start = NOON * dated + second * SECOND
    poses = [frame and Pose(frame, run, ((second + n) / 10, 0, 0), (0, 0, 0, 1)) for n in range(10)]
    keyframes = [
        Keyframe(start + n * SECOND, (64, 48), Viewpoint(pose), picture)
        for n, pose in enumerate(poses)
        if not any(first < n < last for first, last in holes)
    ]
    stamps, name = (start, start + 9 * SECOND, start + 9 * SECOND), f"{second}{camera}"
    gaps = [(start + first * SECOND, start + last * SECOND) for first, last in holes]
    return Recording(Clip(name, camera, *stamps, camera if dated else "", "r2"), keyframes, {}, gaps)


@pytest.fixture
def browse(tmp_path, command):
    def run(recordings, *options):
        with Memory(tmp_path / "M", create=True) as memory, memory.database.write() as db:
            for one in recordings:
                rows.write(db, one, 1_700_000_000)
        result = command("browse", "--memory", tmp_path / "M", "--html", tmp_path / "seen.html", *options)
        assert result.code == 0, result.err
        return Page(tmp_path / "seen.html")

    return run


def trails(page):
    return [one["d"] for one in page.find("path") if one.get("class") == "trail"]


def test_a_short_span_shows_every_keyframe_once_and_every_link_leads_to_one(browse):
    page = browse([clip(0, MARKUP, run=MARKUP), clip(10, MARKUP, run=MARKUP)])
    links = {one["href"] for _, one in page.tags if "href" in one and not one["href"].startswith("data:image/jpeg")}
    assert links and links <= {f"#{one['id']}" for _, one in page.tags if "id" in one}
    assert (len(page.find("image")), page.find("script"), MARKUP in page.text) == (20, [], True)
    assert "sample" not in page.text and "without a gap" in page.text
    assert [(line.count("M"), line.count("L")) for line in trails(page)] == [(1, 19)]


@pytest.mark.parametrize("options", [(), ("--near", "0,0,1e6")])
def test_a_long_span_is_an_even_sample_of_bounded_cost_and_says_so(browse, monkeypatch, options):
    monkeypatch.setattr(overview, "CLIPS", 30)
    read, real = [], Memory.keyframes
    monkeypatch.setattr(Memory, "keyframes", lambda *given: read.append(given) or real(*given))
    page = browse([clip(10 * n) for n in range(300)] + [clip(0, "/rear")], *options)
    assert (len(read), len(page.find("image"))) == (30, overview.THUMBNAILS)
    assert all(text in page.text for text in ("0/front", "2990/front", "0/rear", "even sample", "30 of 301 clips"))
    assert trails(page)[0].count("M") == 30  # clips that were not read are not bridged


def test_frames_and_runs_never_share_a_path(browse):
    page = browse([clip(0), clip(10, run="b"), clip(20, frame="odom", run="b"), clip(30, frame=None)])
    assert re.findall(r"in (\w+), run (\w)", page.text) == [("odom", "b"), ("map", "b"), ("map", "a")]
    assert [line.count("L") for line in trails(page)] == [9, 9, 9] and "without a pose" in page.text


def test_holes_show_in_their_own_cameras_timeline_only(browse):
    page = browse([clip(0, holes=[(2, 8)]), clip(600), clip(0, "/rear", picture=b"")])
    assert re.findall(r"No footage for (\d+ \w+)|(with.* gaps?)\.", page.text) == [
        ("", "with 2 gaps"),
        ("", "without a gap"),
        ("6 s", ""),
        ("10 min", ""),
    ]
    assert "no picture is kept for 10 keyframes" in page.text


def test_filters_apply_to_each_keyframe_and_what_they_pass_over_is_named(browse):
    page = browse([clip(0), clip(0, "/rear"), clip(0, "a.mp4", dated=False)], "--since", "1700000006.0")
    assert len(page.find("image")) == 8 and "left out 1 clip without dates" in page.text
    assert len(browse([], "--camera", "/rear", "--near", "0.2,0,0.15").find("image")) == 3
    assert "No footage is within" in browse([], "--robot", "other").text


def test_sources_beyond_the_limit_are_counted(browse):
    page = browse([clip(0, f"{n}.mp4", frame=None, dated=False) for n in range(overview.LANES + 2)])
    assert len(page.find("section")) == overview.LANES and "left out 2 more sources with 2 clips" in page.text


def test_it_writes_over_nothing_but_a_page(desk, command):
    before = Path("cup.jpg").read_bytes()
    assert command("browse", "--memory", "full", "--html", "cup.jpg").code == 1
    assert command("browse", "--memory", "full").code == 0
    assert Path("cup.jpg").read_bytes() == before and "garage.mp4" in Page(Path("seen.html")).text
