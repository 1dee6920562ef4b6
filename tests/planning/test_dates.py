from datetime import UTC, date, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands import parse
from bot.model.dag import Schedule
from bot.model.request import Refusal
from bot.model.when import Day, Span
from bot.planning.calendar.dates import (
    EARLIEST,
    JIFFY,
    LATEST,
    failure_window,
    merged,
    refuse_unclear,
    windows,
)
from bot.planning.calendar.ticks import tick_after, ticks_from

TOKYO, NEW_YORK = ZoneInfo("Asia/Tokyo"), ZoneInfo("America/New_York")
NOW = datetime(2024, 6, 10, 16, 30, tzinfo=UTC)  # already the 11th in Tokyo
ODD_ZONES = ["America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Africa/Cairo"]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("when", "first", "after"),
    [
        ("2024-06-01..2024-06-02", "2024-05-31T15:00", "2024-06-02T15:00"),
        ("2024-12", "2024-11-30T15:00", "2024-12-31T15:00"),
        ("today", "2024-06-10T15:00", "2024-06-11T15:00"),
        ("yesterday", "2024-06-09T15:00", "2024-06-10T15:00"),
        ("2024-06-01T02:00", "2024-05-31T17:00", "2024-05-31T17:00:01"),
        ("2024-06-01T02:00Z", "2024-06-01T02:00", "2024-06-01T02:00:01"),
    ],
)
def test_a_date_is_whole_and_in_the_dags_zone(when, first, after):
    assert windows(parse(f"d {when}").when, TOKYO, NOW) == ((utc(first), utc(after) - JIFFY),)


def test_open_ends_and_recent_days():
    def window(when):
        return windows(parse(f"d {when}").when, UTC, NOW)[0]

    assert window("2024-06-01..") == (utc("2024-06-01"), LATEST)
    assert window("..2024-06-01") == (EARLIEST, utc("2024-06-02") - JIFFY)
    assert window("3d") == (NOW - timedelta(days=3), NOW)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(ODD_ZONES), st.dates(date(2022, 1, 1), date(2025, 1, 1)))
def test_days_tile_time_across_clock_changes(name, first):
    days = [Day(first + timedelta(days=n)) for n in range(200)]
    found = windows(tuple(Span(day, day) for day in days), ZoneInfo(name), NOW)
    assert len(merged(found)) == 1
    for day, window in zip(days, found, strict=True):
        assert {end.astimezone(ZoneInfo(name)).date() for end in window} == {day.day}


def test_a_time_that_the_clocks_show_twice_is_refused_with_both_readings():
    with pytest.raises(Refusal, match="twice") as refused:
        refuse_unclear(parse("d 2024-11-03T01:30"), NEW_YORK, NOW)
    readings = [windows(offer.request.when, NEW_YORK, NOW)[0].first for offer in refused.value.offers]
    assert readings == [utc("2024-11-03T05:30"), utc("2024-11-03T06:30")]


def test_a_range_that_is_reversed_only_today_is_refused():
    with pytest.raises(Refusal, match="ends before it starts"):
        refuse_unclear(parse("d today..2024-06-01"), TOKYO, NOW)


@pytest.mark.parametrize(
    ("between", "first", "last"),
    [
        ("00:10..01:00", "2024-06-10T15:10", "2024-06-10T16:00"),
        ("02:00..03:30", "2024-06-09T17:00", "2024-06-09T18:30"),
        ("23:00..01:00", "2024-06-10T14:00", "2024-06-10T16:00"),
    ],
)
def test_bare_times_mean_the_last_time_that_the_clock_showed_them(between, first, last):
    window = failure_window(parse(f"--failed-between {between}"), TOKYO, NOW)
    assert (window.first, window.last.replace(microsecond=0)) == (utc(first), utc(last))


@pytest.mark.parametrize(
    ("cron", "first", "ticks"),
    [
        ("30 2 * * *", "2024-03-09", ["2024-03-09T07:30", "2024-03-10T07:30", "2024-03-11T06:30"]),
        ("30 1 * * *", "2024-11-02", ["2024-11-02T05:30", "2024-11-03T06:30", "2024-11-04T06:30"]),
        ("0 * * * *", "2024-11-03T05:00", ["2024-11-03T05:00", "2024-11-03T06:00", "2024-11-03T07:00"]),
    ],
)
def test_ticks_cross_a_clock_change_as_the_schedulers_do(cron, first, ticks):
    found = ticks_from(Schedule(cron, cron=cron), NEW_YORK, utc(first), utc(first))
    assert list(islice(found, 3)) == list(map(utc, ticks))


def test_a_timedelta_keeps_to_the_grid_of_its_real_runs():
    schedule = Schedule("1 day", every=timedelta(days=1))
    assert next(ticks_from(schedule, UTC, utc("2024-06-01"), utc("2024-07-09T22:00"))) == utc(
        "2024-06-01T22:00"
    )
    assert tick_after(schedule, UTC, utc("2024-06-01T22:00")) == utc("2024-06-02T22:00")
