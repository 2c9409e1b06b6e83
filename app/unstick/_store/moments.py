"""Times of day and dates as people type them, in local time."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil import parser

from unstick._store.values import MAX_DURATION, parse_duration

_CLOCK = re.compile(r"\d\d?([:.]\d\d)?\s?[ap]\.?m\.?|\d\d?:\d\d")
_NAMED_CLOCKS = {"noon": time(12), "midnight": time(0)}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def next_time(text: str, now: float) -> float:
    """The next moment at which the clock shows `text`. Raises ValueError."""
    return min(moment for moment in _around(_clock(text), now) if moment > now)


def past_moment(text: str, now: float) -> float:
    """From `12h` (ago), `10pm` (the last), `yesterday`, a date or epoch seconds, or ValueError."""
    text = text.strip()
    with suppress(ValueError):
        return max(moment for moment in _around(_clock(text), now) if moment <= now)
    if not re.fullmatch(r"\d{8}", text):  # that is a date
        with suppress(ValueError):
            return now - parse_duration(text.lower().removesuffix(" ago"))
    for read in (lambda text: _named_day(text, now), _iso, _epoch):
        with suppress(ValueError, OverflowError):
            if MAX_DURATION < (moment := read(text)) <= now:
                return moment
    raise ValueError(
        f"{text!r:.80} is not a past time; write 12h, 10pm, yesterday, 2026-03-01 or"
        " 2026-03-01T22:00"
    )


def _named_day(text: str, now: float) -> float:
    day, _, clock = text.lower().partition(" ")
    if day not in _DAYS_AGO:
        raise ValueError(day)
    start = _today(now) - timedelta(_DAYS_AGO[day])
    return datetime.combine(start, _clock(clock or "midnight")).timestamp()


def _iso(text: str) -> float:
    if re.fullmatch(r"[\d.]{9,}", text):  # epoch seconds, though they may look like a date
        raise ValueError(text)
    return datetime.fromisoformat(text.upper()).timestamp()


def _epoch(text: str) -> float:
    return float(text) if len(text) > 8 else 0


def _clock(text: str) -> time:
    typed = text.strip().lower()
    if typed in _NAMED_CLOCKS:
        return _NAMED_CLOCKS[typed]
    if _CLOCK.fullmatch(typed):  # the library alone would take `7` for a day of the month
        with suppress(ValueError):
            return parser.parse(re.sub(r"\.(?=\d)", ":", typed)).time()
    raise ValueError(f"{text!r:.80} is not a time of day; write it as 07:30 or 7am")


def _today(now: float) -> date:
    return datetime.fromtimestamp(now).date()  # noqa: DTZ006 - local time is meant


def _around(clock: time, now: float) -> list[float]:
    """By the calendar, since an hour is skipped or comes twice when the clocks change."""
    days = [datetime.combine(_today(now) + timedelta(days), clock) for days in (-1, 0, 1)]
    first = [day.timestamp() for day in days]
    second = [day.replace(fold=1).timestamp() for day in days]
    return first + [later for at, later in zip(first, second, strict=True) if later > at]
