from html.parser import HTMLParser

from rose_ros import pixels
from rose_ros.cli import plots
from rose_ros.cli.page import Result, write_page
from rose_ros.demo import footage
from rose_ros.records import SECOND, Answer, Clip, Match, Photo, Place, Pose, Position, Sighting

NOON = 1_700_000_000 * SECOND
MARKUP = '"><script>alert(1)<script>'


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
