"""A cron's dates where Airflow cannot list them. The scheduler's zone decides, not the command's."""

from collections.abc import Sequence
from datetime import timedelta, tzinfo
from itertools import pairwise, takewhile

from bot.model.dag import Dag, Tick
from bot.model.request import Refusal
from bot.planning.calendar.dates import Window
from bot.planning.calendar.ticks import ticks_from

_WEEK = timedelta(weeks=1)


def cron_ticks(dag: Dag, possible: Sequence[tzinfo], read_in: tzinfo, window: Window) -> list[Tick]:
    """`possible`: the zones that fit the DAG's real ticks. Of those, the ones like `read_in` count."""
    if read_in in possible:
        return _ticks(dag, read_in, window)
    offset = window.first.astimezone(read_in).utcoffset()
    alike = [zone for zone in possible if window.first.astimezone(zone).utcoffset() == offset] or possible
    weeks = [window.first + _WEEK * n for n in range((window.last - window.first) // _WEEK + 6)]
    distinct = {tuple(each.astimezone(zone).utcoffset() for each in weeks): zone for zone in alike}
    one, *others = (_ticks(dag, zone, window) for zone in distinct.values())
    if any(other != one for other in others):
        raise Refusal(
            f"Airflow 2 does not say which zone the schedule of {dag.dag_id} is in, and that decides the "
            "dates of new runs. Add --tz with the zone's name, such as America/New_York."
        )
    return one


def _ticks(dag: Dag, zone: tzinfo, window: Window) -> list[Tick]:
    periods = pairwise(ticks_from(dag.schedule, zone, window.first, window.first))
    return [Tick(start, start, end) for start, end in takewhile(lambda p: p[0] <= window.last, periods)]
