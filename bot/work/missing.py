"""Which of a schedule's dates up to now have no run."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import islice, takewhile

from bot.model import limits
from bot.model.dag import Dag, Run, Tick
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.zone import zone_named
from bot.planning.assemble import refuse_past
from bot.planning.calendar import dates, zones
from bot.planning.calendar.dates import EARLIEST, Window
from bot.planning.calendar.grid import cron_ticks
from bot.planning.calendar.ticks import is_plain, sample, tick_after, ticks_among, ticks_from
from bot.work.airflows import Visit


class Gaps:
    """Asks Airflow for the dates in `reach`, where it can list them. Too many are refused first."""

    def __init__(self, visit: Visit, dag: Dag, reach: Sequence[Window], recent: Sequence[Run]) -> None:
        _refuse_unscheduled(visit.request, dag)
        self._visit, self._airflow, self._dag, self._recent = visit, visit.airflow, dag, recent
        self.listed = self._list_ticks(self._so_far(reach))
        self.runs: Sequence[Run] = ()  # all those in `reach`, once they have been read

    @property
    def depend_on_zone(self) -> bool:
        return self.listed is None and self._dag.schedule.cron is not None

    def within(self, windows: Sequence[Window], zone: tzinfo) -> list[Tick]:
        dag, windows = self._dag, self._so_far(windows)
        ends: dict[datetime, datetime] = {}
        if self.listed is not None:
            ticks = [tick for tick in self.listed if any(window.holds(tick) for window in windows)]
        elif dag.schedule.cron is not None:
            found = (tick for window in windows for tick in cron_ticks(dag, self._cron_zones, zone, window))
            ends = {tick.logical_date: tick.interval_end for tick in found}
            ticks = list(ends)
        else:
            real = ticks_among([*self.runs, *self._recent])
            anchor = next(iter(real), dag.next_tick and dag.next_tick.logical_date) or dag.start_date
            ticks = [
                tick
                for first, last in windows
                for tick in takewhile(last.__ge__, ticks_from(dag.schedule, zone, first, anchor or first))
            ]
        taken = {run.date for run in self.runs if run.is_dated}
        return [
            Tick(t, t, (self._has_intervals and (ends.get(t) or tick_after(dag.schedule, zone, t))) or t)
            for t in ticks
            if t not in taken
        ]

    def _so_far(self, windows: Sequence[Window]) -> list[Window]:
        start = self._dag.start_date
        if start is None and any(window.first == EARLIEST for window in windows):
            raise Refusal(f"{self._dag.dag_id} has no start date. Say which day the backfill starts from.")
        bounded = (
            Window(start if first == EARLIEST and start else first, min(last, self._visit.now))
            for first, last in windows
        )
        return dates.merged(window for window in bounded if window.first <= window.last)

    def _list_ticks(self, windows: Sequence[Window]) -> list[datetime] | None:
        schedule = self._dag.schedule
        if is_plain(schedule) and windows:
            first, *_, last = islice(ticks_from(schedule, UTC, windows[0].first, windows[0].first), 101)
            estimate = sum((each.last - each.first) / (last - first) * 100 for each in windows)
            if estimate > 2 * limits.RUNS:
                refuse_past(limits.RUNS, round(estimate), "runs")
        if schedule.every is not None:
            return None  # Airflow would list them from the range's start, not on the grid of the real runs
        lists = [self._airflow.ticks(self._dag.dag_id, *window) for window in windows]
        if None not in lists:
            return [tick for each in lists for tick in each or ()]
        if self._airflow.abilities.has_backfills or not is_plain(schedule):
            raise Refusal(
                f"Airflow does not list the dates of {self._dag.dag_id}'s schedule "
                f"({schedule.summary}), so the bot cannot tell which are missing. "
                "Rerun the runs that exist, or use Airflow's own CLI."
            )
        return None

    @cached_property
    def _has_intervals(self) -> bool:
        return self._airflow.has_intervals(self._dag)

    @cached_property
    def _cron_zones(self) -> list[tzinfo]:
        real = [*ticks_among(self._recent), *sample(ticks_among(self.runs))]
        names = zones.of_schedule(self._dag, real, self._airflow.abilities.reports_dag_zone)
        return [zone_named(name) for name in names]


def _refuse_unscheduled(request: Request, dag: Dag) -> None:
    if dag.schedule.summary is None or dag.schedule.by_assets:
        trigger = Request(
            Verb.TRIGGER, dag.dag_id, request.when, tz=request.tz, conf=request.conf, env=request.env
        )
        raise Refusal(
            f"{dag.dag_id} has no schedule of dates, so none can be missing. Trigger a run "
            "for each day instead.",
            Offer("Trigger those days", trigger),
        )
