import time
from datetime import datetime

import pytest

from unstick._store.moments import next_time, past_moment


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-03-28T23:00+01:00")  # the clocks go forward that night


@pytest.fixture(autouse=True)
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("23:30", "2026-03-28T23:30+01:00"),
        (" 7:30 ", "2026-03-29T07:30+02:00"),
        ("23:00", "2026-03-29T23:00+02:00"),
    ],
)
def test_until_is_the_next_time_the_clock_shows_it(text, moment):
    assert next_time(text, NOW) == at(moment)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("12H", "2026-03-28T11:00+01:00"),
        ("22:00", "2026-03-28T22:00+01:00"),
        ("23:30", "2026-03-27T23:30+01:00"),
        ("2026-03-01", "2026-03-01T00:00+01:00"),
        ("2026-03-01 22:00", "2026-03-01T22:00+01:00"),
        ("2026-03-01t22:00z", "2026-03-01T22:00+00:00"),
        (str(NOW - 5), "2026-03-28T22:59:55+01:00"),
    ],
)
def test_since_is_a_duration_a_time_or_a_date(text, moment):
    assert past_moment(text, NOW) == at(moment)


@pytest.mark.parametrize("text", ["", "soon", "25:00", "-5m", "nan", "inf", "2027-01-01"])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="write 12h"):
        past_moment(text, NOW)
    with pytest.raises(ValueError, match="07:30"):
        next_time(text, NOW)


@pytest.mark.parametrize("text", ["7:30am", "7:30 AM", "7.30am", "7:30 a.m.", "07:30"])
def test_a_time_of_day_as_people_type_it(text):
    assert next_time(text, NOW) == at("2026-03-29T07:30+02:00")


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("7am", "2026-03-28T07:00+01:00"),
        ("12am", "2026-03-28T00:00+01:00"),
        ("noon", "2026-03-28T12:00+01:00"),
        ("today", "2026-03-28T00:00+01:00"),
        ("Yesterday", "2026-03-27T00:00+01:00"),
        ("yesterday 6pm", "2026-03-27T18:00+01:00"),
        ("2h ago", "2026-03-28T21:00+01:00"),
        ("20260301", "2026-03-01T00:00+01:00"),
        ("1772010110", "2026-02-25T09:01:50+00:00"),
    ],
)
def test_a_past_moment_as_people_type_it(text, moment):
    assert past_moment(text, NOW) == at(moment)


@pytest.mark.parametrize("text", ["20261329", "20270101", "25pm", "yesterday soon"])
def test_what_only_looks_like_a_date_or_time_is_refused(text):
    with pytest.raises(ValueError, match="not a past time"):
        past_moment(text, NOW)


def test_the_hour_that_comes_twice_in_autumn_is_not_skipped():
    assert next_time("2:30", at("2026-10-25T02:45+02:00")) == at("2026-10-25T02:30+01:00")
    assert next_time("2:30", at("2026-10-25T02:10+01:00")) == at("2026-10-25T02:30+01:00")
    assert past_moment("2:30", at("2026-10-25T02:45+01:00")) == at("2026-10-25T02:30+01:00")
