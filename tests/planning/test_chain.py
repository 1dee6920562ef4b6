from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.model.dag import Link, LinkKind, Run, Schedule
from bot.model.request import Refusal
from bot.model.zone import Zone
from bot.planning.chain import Period, Periods, period_of, upstream_first

START = datetime(2024, 6, 1, tzinfo=UTC)
hours = st.integers(0, 60).map(lambda n: timedelta(hours=n))
periods = st.builds(
    lambda at, length: Period(START + at, START + at + length + timedelta(hours=1), START), hours, hours
)


@settings(derandomize=True, max_examples=200)
@given(st.lists(periods, max_size=12), periods)
def test_the_search_finds_exactly_the_periods_that_overlap(many, one):
    slowly = [each for each in many if each.start < one.end and one.start < each.end]
    assert Periods(many).overlapping(one) == sorted(slowly)


def test_an_interval_of_no_length_covers_up_to_the_next_tick():
    date = datetime(2024, 5, 31, 15, tzinfo=UTC)
    run = Run("d", "r", date, interval_start=date, interval_end=date)
    period = period_of(run, Schedule("monthly", cron="0 0 1 * *"), Zone("Asia/Tokyo", "", ""))
    assert period.end == datetime(2024, 6, 30, 15, tzinfo=UTC)


def test_dags_go_upstream_first_and_a_cycle_is_refused_by_name():
    links = [Link(source, target, LinkKind.FEEDS) for source, target in ("ac", "ab", "bc")]
    assert upstream_first(["a"], links) == ["a", "b", "c"]
    with pytest.raises(Refusal, match=r"(b → c → b)|(c → b → c)"):
        upstream_first(["a"], [*links, Link("c", "b", LinkKind.SENSOR)])
