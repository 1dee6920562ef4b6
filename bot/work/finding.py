"""Which runs of one DAG a WHEN means, and in which zone."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

from bot.airflow.errors import Denied, TooMany
from bot.model import limits
from bot.model.dag import Dag, History, Run, Tick
from bot.model.names import did_you_mean
from bot.model.request import Refusal
from bot.model.when import Latest, RunId, When
from bot.model.zone import Zone, zone_named
from bot.planning.assemble import refuse_past
from bot.planning.calendar import dates, zones
from bot.planning.calendar.dates import EARLIEST, LATEST, Window
from bot.planning.calendar.ticks import SAMPLE, sample, ticks_among, ticks_from
from bot.planning.select import wants_only_failures
from bot.work.airflows import Visit
from bot.work.missing import Gaps

RECENT = 10
_FEW_RUNS = 60  # reading them costs less than the counts that would spare it


@dataclass(frozen=True)
class Found:
    dag: Dag
    zone: Zone
    recent: Sequence[Run]  # the DAG's newest runs, newest first
    windows: Sequence[Window] = ()
    runs: Sequence[Run] = ()  # oldest first
    missing: Sequence[Tick] = ()  # the schedule's dates up to now that have no run, if asked for
    has_every_run: bool = True  # otherwise runs in which nothing failed may be left out


def find(
    visit: Visit,
    dag: Dag,
    when: When,
    *,
    with_missing: bool = False,
    zone: Zone | None = None,
    history: History | None = None,
) -> Found:
    """Refuses, with the readings as offers, where the zone is unknown and changes the answer."""
    history = history or visit.airflow.histories([dag.dag_id], RECENT)[dag.dag_id]
    try:
        return _Search(visit, dag, when, with_missing, zone, history).found()
    except TooMany as many:
        refuse_past(limits.RUNS, many.count, "runs")
        raise


class _Search:
    def __init__(
        self, visit: Visit, dag: Dag, when: When, with_missing: bool, zone: Zone | None, history: History
    ) -> None:
        self._visit, self._airflow, self._dag = visit, visit.airflow, dag
        self._request = replace(visit.request, when=when)
        self._with_missing = with_missing
        self._zone = zone
        self._wants_failures = wants_only_failures(visit.request)
        self._history, self._recent = history, history.runs
        self._has_every_run = True
        self._named = [run for part in when if (run := self._run_named(part))]
        self._runs: list[Run] = []
        self._gaps: Gaps | None = None

    def found(self) -> Found:
        readings = self._readings()
        reach = dates.merged(each for name in readings.names for each in self._windows(zone_named(name)))
        gaps = self._gaps = Gaps(self._visit, self._dag, reach, self._recent) if self._with_missing else None
        self._runs = [run for window in reach for run in self._read_runs(window)]
        ticks = ticks_among(self._runs)
        if gaps:
            gaps.runs = self._runs
            ticks += gaps.listed or ()
        readings = readings.narrowed(sample(ticks))
        zone = self._zone or self._settle(readings, reach)
        dates.refuse_unclear(self._request, zone.tz, self._visit.now)
        windows = self._windows(zone.tz)
        runs = {run.run_id: run for run in (*self._named, *self._runs_in(windows))}
        missing = gaps.within(windows, zone.tz) if gaps else ()
        refuse_past(limits.RUNS, len(runs) + len(missing), "runs")
        oldest_first = sorted(runs.values(), key=lambda run: run.date)
        return Found(self._dag, zone, self._recent, windows, oldest_first, missing, self._has_every_run)

    def _run_named(self, part: object) -> Run | None:
        if isinstance(part, Latest):
            is_known = not self._recent or self._history.reaches(self._recent[0].date)
            newest = self._recent if is_known else self._airflow.runs_before(self._dag.dag_id, None, 1)
            return next(iter(newest), None)
        if not isinstance(part, RunId):
            return None
        known = {run.run_id: run for run in self._recent}
        if run := known.get(part.run_id) or self._airflow.run(self._dag.dag_id, part.run_id):
            return run
        hint = did_you_mean(part.run_id, known) or " Check the id, or give the run's date."
        raise Refusal(f'{self._dag.dag_id} has no run with the id "{part.run_id}".{hint}')

    def _readings(self) -> zones.Readings:
        if self._zone:
            return zones.Readings((self._zone.name,), self._zone.source)
        visit, rule = self._visit, self._visit.policy.rule_for(self._visit.env, self._dag.dag_id)
        is_told = self._airflow.abilities.reports_dag_zone
        first = zones.readings(
            self._request, self._dag, rule.timezone if rule else None, visit.entry.timezone, is_told
        )
        return first.narrowed(ticks_among([*self._recent, *self._named[:SAMPLE]]))

    def _windows(self, zone: tzinfo) -> tuple[Window, ...]:
        request = self._request
        windows = dates.windows(request.when, zone, self._visit.now)
        if not (request.past or request.future):
            return windows
        named = (Window(run.date, run.date) for run in self._named)
        return dates.opened((*windows, *named), past=request.past, future=request.future)

    def _read_runs(self, window: Window) -> list[Run]:
        if self._history.reaches(window.first):
            return [run for run in self._recent if window.holds(run.date)]
        first, last = window.bounds
        dag_id, undated = self._dag.dag_id, self._history.may_have_undated
        if not self._wants_failures:
            return self._airflow.runs(dag_id, first, last, most=limits.RUNS, with_undated=undated)
        if self._looks_short(window):
            with suppress(TooMany):
                return self._airflow.runs(dag_id, first, last, most=2 * _FEW_RUNS, with_undated=undated)
        self._has_every_run = False
        return self._airflow.troubled_runs(dag_id, first, last, most=limits.RUNS, with_undated=undated)

    def _looks_short(self, window: Window) -> bool:
        """At the pace of the newest runs."""
        newest, oldest = self._recent[0].date, self._recent[-1].date
        length = min(window.last, newest) - max(window.first, self._dag.start_date or EARLIEST)
        return length * (len(self._recent) - 1) <= (newest - oldest) * _FEW_RUNS

    def _runs_in(self, windows: Sequence[Window]) -> list[Run]:
        return [run for run in self._runs if any(window.holds(run.date) for window in windows)]

    def _settle(self, readings: zones.Readings, reach: Sequence[Window]) -> Zone:
        now = self._visit.now
        shown = [*(run.date for run in self._named), *(end for each in reach for end in each)]
        moment = next((each for each in shown if EARLIEST < each < LATEST), now)
        computes_ticks = self._gaps is not None and self._gaps.depend_on_zone
        if not dates.needs_zone(self._request.when) and not computes_ticks:
            return zones.for_display(readings, moment)
        selections: dict[Hashable, Hashable] = {}

        def selects(zone: tzinfo) -> Hashable:
            windows = self._windows(zone)
            weeks = (moment + timedelta(weeks=n) for n in range(53 * computes_ticks))
            key = windows, tuple(each.astimezone(zone).utcoffset() for each in weeks)
            if key not in selections:
                missing = tuple(self._gaps.within(windows, zone)) if self._gaps else ()
                selections[key] = frozenset(run.run_id for run in self._runs_in(windows)), missing
            return selections[key]

        zone = zones.agreed(readings, selects, moment)
        if zone is None and readings.cron is not None:
            readings = readings.narrowed(self._ticks_in_both_seasons(min(moment, now)))
            zone = zones.agreed(readings, selects, moment)
        if zone is None:
            raise zones.question(readings, self._visit.request, self._dag, moment)
        return zone

    def _ticks_in_both_seasons(self, moment: datetime) -> list[datetime]:
        """A clock change tells apart the zones that agree on one date."""
        found: list[datetime] = []
        for last in (moment, moment - timedelta(days=182)):
            *_, fourth = islice(ticks_from(self._dag.schedule, UTC, last, last), 4)
            with suppress(Denied):  # a role without backfills is asked for the zone instead
                found += self._airflow.ticks(self._dag.dag_id, last - (fourth - last), last) or ()
        return sample(found)
