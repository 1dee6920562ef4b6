"""Dependent DAGs: their order, and which of their runs feed which."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate
from typing import NamedTuple

from bot.model.dag import Link, Run, Schedule
from bot.model.request import Refusal
from bot.model.zone import Zone
from bot.planning.calendar.dates import JIFFY
from bot.planning.calendar.ticks import tick_after


class Period(NamedTuple):
    """The data that a run covers. The end is outside."""

    start: datetime
    end: datetime
    date: datetime  # the run's


def upstream_first(roots: Collection[str], links: Sequence[Link]) -> list[str]:
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(roots, ()))
    for link in links:
        order.add(link.target, link.source)
    try:
        return list(order.static_order())
    except CycleError as error:
        raise Refusal(
            f"These DAGs feed each other in a cycle, so none can go first: {' → '.join(error.args[1])}. "
            "Leave one out with --exclude-dag, or rerun them one at a time."
        ) from None


def has_length(run: Run) -> bool:
    return bool(run.interval_start and run.interval_end and run.interval_start < run.interval_end)


def period_of(run: Run, schedule: Schedule, zone: Zone) -> Period:
    """An interval of no length, Airflow 3's default, is taken to reach the next tick."""
    if run.interval_start and run.interval_end and has_length(run):
        return Period(run.interval_start, run.interval_end, run.date)
    return Period(run.date, tick_after(schedule, zone.tz, run.date) or run.date + JIFFY, run.date)


class Periods:
    """Finds those that overlap a period, without comparing it with each."""

    def __init__(self, periods: Collection[Period]) -> None:
        self._sorted = sorted(periods)
        self._reach = list(accumulate((each.end for each in self._sorted), max))

    def overlapping(self, period: Period) -> list[Period]:
        first = bisect_right(self._reach, period.start)
        last = bisect_left(self._sorted, period.end, key=lambda each: each.start)
        return [each for each in self._sorted[first:last] if each.end > period.start]
