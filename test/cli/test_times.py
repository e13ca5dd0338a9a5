import time
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.cli.times import parse_time, show_span, show_time
from rose_ros.errors import RoseError
from rose_ros.records import SECOND

NOW = 1_700_000_000  # 2023-11-14 23:13:20 in Berlin


@pytest.fixture
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield datetime.fromtimestamp(NOW)
    time.tzset()


@pytest.mark.parametrize(
    ("text", "ago"),
    [
        ("now", 0),
        ("20m ago", 1200),
        ("30 s ago", 30),
        ("1h30m", 5400),
        ("2 Days ago", 172_800),
        ("1.5 hours", 5400),
        ("23:13", 20),
        ("9:13:20", 14 * 3600),
        ("today", 83_600),
        ("yesterday 23:13:20", 86_400),
        ("2023-11-14 23:00", 800),
        ("2023-11-14T22:13:19.5Z", 0.5),
        ("2023-11-14T23:13:20+02:00", 3600),
        ("1699999999.25", 0.75),
        ("20231114", 83_600),
        ("20231114T2313", 20),
        ("20231114231320", 0),
    ],
)
def test_times_as_people_type_them(berlin, text, ago):
    assert parse_time(text, now=berlin) == NOW * SECOND - round(ago * SECOND)


def test_until_a_day_includes_all_of_it_even_when_the_clocks_change(berlin):
    assert parse_time("2023-10-29", end=True) - parse_time("2023-10-29") == 25 * 3600 * SECOND - 1


@pytest.mark.parametrize(
    "text", ["", "monday", "01/02/03", "25:00", "2023-02-30", "3 months ago", "30s", "-5", "nan", "ago", "20231340"]
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(RoseError, match="is not a time"):
        parse_time(text)


@pytest.mark.parametrize("text", ["2023", "202311", "231114", "14112023", "2023111423"])
def test_a_number_that_may_be_a_date_is_refused(berlin, text):
    with pytest.raises(RoseError, match="could be a date"):
        parse_time(text, now=berlin)


@given(st.integers(0, 10**14) | st.integers(NOW * SECOND, (NOW + 10**6) * SECOND))
def test_a_time_as_it_is_printed_takes_in_its_stamp(stamp):
    for text in show_time(stamp), f"{stamp / SECOND:.7f}":
        assert parse_time(text) <= stamp <= parse_time(text, end=True) < stamp + SECOND


@given(st.text("0123456789-:+. tzhmago", max_size=25))
def test_any_text_gives_a_stamp_or_an_error(text):
    with suppress(RoseError):
        assert isinstance(parse_time(text), int)


def test_spans_are_shown_in_local_time(berlin):
    assert show_span(NOW * SECOND, (NOW + 10) * SECOND) == "2023-11-14 23:13:20 to 23:13:30"
    assert show_span(NOW * SECOND, (NOW + 3600) * SECOND) == "2023-11-14 23:13:20 to 2023-11-15 00:13:20"
