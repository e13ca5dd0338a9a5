"""Stamps as people type and read them, in local time."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal

from rose_ros.errors import RoseError
from rose_ros.records import CALENDAR, SECOND

UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600, "days": 86400, "weeks": 604800}
NUMBER = r"\d{1,12}(?:\.\d+)?"
AMOUNT = rf"({NUMBER}) ?([a-z]+) ?"
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[ t_-]?(\d\d)(\d\d)(\d\d)?)?")  # 20250301, 20250301T1430
DATE_FORMS = {4: ["%Y"], 6: ["%Y%m", "%y%m%d", "%d%m%y"], 8: ["%d%m%Y", "%m%d%Y"], 10: ["%Y%m%d%H"]}  # by digits
ROUNDING = 1_000  # ns: how far a stamp in JSON, which is a float, may be from the true one
MOMENT = re.compile(
    r"(?P<day>today|yesterday|\d{4}-\d\d-\d\d)?[ t]?"
    r"(?:(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d)?)(?P<fraction>\.\d+)? ?(?P<zone>z|[+-]\d\d:\d\d)?)?"
)


def parse_time(text: str, end: bool = False, now: datetime | None = None) -> int:
    """With `end`, a day, a minute or a second means its last instant, so that a printed time takes in its moment.

    Forms that could be misread, such as 01/02/03, are refused.
    """
    words, now = " ".join(text.lower().split()), now or datetime.now()
    if compact := COMPACT.fullmatch(words):
        year, month, day, *clock = filter(None, compact.groups())
        words = f"{year}-{month}-{day} {':'.join(clock)}".strip()
    try:
        if re.fullmatch(rf"{NUMBER}|\d+\.\d s", words):
            return _seconds(words.removesuffix(" s"), end, now)
        if re.fullmatch(rf"{NUMBER} ?s[a-z]*", words):  # into a video, or ago?
            raise ValueError(words)
        if words == "now" or re.fullmatch(rf"(?:{AMOUNT})+?(?:ago)?", words):
            amounts = re.findall(AMOUNT, words.removesuffix("ago"))
            return _stamp(now) - sum(int(Decimal(number) * _unit(unit) * SECOND) for number, unit in amounts)
        if words and (match := MOMENT.fullmatch(words)):
            return _moment(match, end, now)
    except (ValueError, OverflowError):
        pass
    raise RoseError(f"{text!r} is not a time; write '20m ago', 'yesterday', '14:30', '2025-03-01 14:30' or a number")


def show_time(stamp: int) -> str:
    if stamp < CALENDAR:
        return f"{stamp // (SECOND // 10) / 10:.1f} s"
    return f"{datetime.fromtimestamp(stamp // SECOND):%Y-%m-%d %H:%M:%S}"


def show_span(start: int, end: int) -> str:
    first, last = show_time(start), show_time(end)
    if first == last:
        return first
    return f"{first} to {last[11:] if start >= CALENDAR and first[:10] == last[:10] else last}"


def show_length(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def _seconds(number: str, end: bool, now: datetime) -> int:
    if _could_be_a_date(number, now):
        raise RoseError(f"{number!r} could be a date or seconds; write it as 2025-03-01 or as {number}.0")
    stamp, decimals = int(Decimal(number) * SECOND), len(number.partition(".")[2])
    if decimals > 3:
        return stamp + (ROUNDING if end else -ROUNDING)
    return stamp + SECOND // 10**decimals - 1 if end and (decimals or stamp >= CALENDAR) else stamp


def _could_be_a_date(number: str, now: datetime) -> bool:
    """Of the last twenty years or the next."""
    for form in DATE_FORMS.get(len(number), ()):
        with suppress(ValueError):
            if -1 <= now.year - datetime.strptime(number, form).year <= 20:
                return True
    return False


def _unit(word: str) -> int:
    for name, seconds in UNITS.items():
        if name.startswith(word):
            return seconds
    raise ValueError(word)


def _moment(match: re.Match[str], end: bool, now: datetime) -> int:
    days = {None: now.date(), "today": now.date(), "yesterday": now.date() - timedelta(days=1)}
    day = days.get(match["day"], match["day"])
    if not match["hour"]:
        midnight = datetime.fromisoformat(str(day))
        return _stamp(midnight + timedelta(days=1)) - 1 if end else _stamp(midnight)
    zone = (match["zone"] or "").replace("z", "+00:00")
    moment = datetime.fromisoformat(f"{day} {match['hour']:0>2}{match['rest']}{zone}")
    fraction = match["fraction"] or "."
    length = SECOND // 10 ** (len(fraction) - 1) if match["rest"].count(":") == 2 else 60 * SECOND
    return _stamp(moment) + int(Decimal(f"0{fraction}") * SECOND) + (max(0, length - 1) if end else 0)


def _stamp(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
