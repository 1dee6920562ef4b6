"""The part of the Airflow interface that is the same in both REST versions."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar

from bot.airflow import decode, endpoints, permissions
from bot.airflow.api import Airflow
from bot.airflow.client import Client, Json
from bot.airflow.endpoints import Endpoint
from bot.airflow.errors import Conflict, NotFound, Unavailable, Unsure
from bot.airflow.links import Links
from bot.airflow.lists import LONG_AGO, Bounds, Lists, Query, between
from bot.airflow.paging import refuse_past
from bot.airflow.permissions import Probe
from bot.airflow.versions import Version
from bot.config import AirflowEntry
from bot.model.dag import (
    ACTIVE,
    FAILED,
    Dag,
    DagSummary,
    Link,
    Log,
    Run,
    State,
    Task,
    TaskInstance,
    Tick,
    label,
)
from bot.model.names import some

_RUN_STATES = frozenset({State.QUEUED, State.RUNNING, State.SUCCESS, State.FAILED})
_LONGEST_NOTE = 1_000
_DAGS_PROBED = 5

Write = Callable[[], object]


def fitted(note: str) -> str:
    return note if len(note) <= _LONGEST_NOTE else note[: _LONGEST_NOTE - 1] + "…"


def address(task: TaskInstance, unmapped: Endpoint, mapped: Endpoint) -> Endpoint:
    names = (task.dag_id, task.run_id, task.task_id)
    return unmapped.at(*names) if task.map_index < 0 else mapped.at(*names, task.map_index)


def _sorted(values: Iterable[Any] | None) -> list[Any] | None:
    return None if values is None else sorted(set(values))


def _oldest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (run.date, run.run_id))


class RestAirflow(Airflow):
    LISTS: ClassVar[type[Lists]]
    CLEAR_FIELDS: ClassVar[Json]  # what a clear must say on this REST version alone

    def __init__(self, client: Client, entry: AirflowEntry, version: Version) -> None:
        self.abilities = version.abilities
        self._features = version.features
        self._client = client
        self._ui = entry.ui_url or entry.url
        self._lists = self.LISTS(client, version.features)
        self._links = Links(client, self._lists)

    def dags(self) -> list[DagSummary]:
        return [decode.summary(row) for row in self._lists.dags()]

    def dag(self, dag_id: str) -> Dag | None:
        try:
            return decode.dag(self._details(dag_id))
        except NotFound:
            return None

    def _details(self, dag_id: str) -> Json:
        return self._client.call(endpoints.DETAILS.at(dag_id))

    def tasks(self, dag_id: str) -> list[Task]:
        return [decode.task(row) for row in self._client.call(endpoints.TASKS.at(dag_id))["tasks"]]

    def has_intervals(self, dag: Dag) -> bool:
        if dag.schedule.summary is None or dag.schedule.by_assets:
            return False
        if dag.next_tick:
            return dag.next_tick.interval_start != dag.next_tick.interval_end
        for run in self.runs_before(dag.dag_id, None, 20):
            if run.run_type in {"scheduled", "backfill"}:
                return run.interval_start != run.interval_end
        return self._has_intervals_by_kind(dag)

    @abstractmethod
    def _has_intervals_by_kind(self, dag: Dag) -> bool:
        """For a DAG that shows no tick, past or coming."""

    def run(self, dag_id: str, run_id: str) -> Run | None:
        if not endpoints.fits_a_path(run_id):
            return next((run for run in self.runs(dag_id) if run.run_id == run_id), None)
        try:
            return decode.run(self._client.call(endpoints.RUN.at(dag_id, run_id)))
        except NotFound:
            return None

    def runs(
        self,
        dag_id: str,
        first: datetime | None = None,
        last: datetime | None = None,
        *,
        states: Collection[State] | None = None,
        most: int | None = None,
    ) -> list[Run]:
        filters: Json = {"dag_ids": [dag_id]}
        if states is not None:
            filters["states"] = sorted(_RUN_STATES.intersection(states))
            if not filters["states"]:
                return []
        runs = self._lists.runs(filters, (first, last), most)
        if first or last:
            runs += self._lists.undated_runs(filters, (first, last), most=most)
        refuse_past(most, len(runs))
        return _oldest_first(runs)

    def troubled_runs(
        self, dag_id: str, first: datetime | None, last: datetime | None, *, few: int, most: int
    ) -> list[Run]:
        bounds, filters = (first or LONG_AGO, last), {"dag_ids": [dag_id]}
        page = self._lists.run_page(filters | between(self._lists.DATE, bounds), "id", few)
        runs = [decode.run(row) for row in page.rows]
        if len(runs) < page.total:
            if len(runs) < few or not self._features.pages_task_lists:
                return self.runs(dag_id, first, last, most=most)
            runs += self._lists.runs(
                filters | {"states": sorted(_RUN_STATES - {State.SUCCESS})}, bounds, most
            )
            # A run whose last task succeeded is green whatever failed before it, which only a count shows.
            failures = Query([dag_id], states=sorted(FAILED))
            seen = self._lists.count(replace(failures, run_ids=_sorted(run.run_id for run in runs)))
            if seen != self._lists.count(failures, bounds):
                return self.runs(dag_id, first, last, most=most)
        runs += self._lists.undated_runs(filters, (first, last), most=most)
        return _oldest_first({run.run_id: run for run in runs}.values())

    def recent_runs(self, dag_id: str, count: int) -> list[Run]:
        page = self._lists.run_page({"dag_ids": [dag_id]}, f"-{self._lists.AGE}", count)
        if len(page.rows) < min(count, page.total):  # the server caps its pages
            return self.runs_before(dag_id, None, count)
        return _oldest_first(map(decode.run, page.rows))[::-1]

    def runs_before(self, dag_id: str, moment: datetime | None, count: int) -> list[Run]:
        return self._nearest_runs(dag_id, (LONG_AGO, moment), count, newest_first=True)

    def runs_after(self, dag_id: str, moment: datetime, count: int) -> list[Run]:
        return self._nearest_runs(dag_id, (moment, None), count, newest_first=False)

    def _nearest_runs(self, dag_id: str, bounds: Bounds, count: int, *, newest_first: bool) -> list[Run]:
        if count < 1:
            return []
        filters, date = {"dag_ids": [dag_id]}, self._lists.DATE
        dated, order = filters | between(date, bounds), f"-{date}" if newest_first else date
        runs: list[Run] = []
        while len(runs) < count:  # one call, unless the server caps its pages
            page = self._lists.run_page(dated, order, count - len(runs), len(runs))
            runs += map(decode.run, page.rows)
            if not page.rows or len(runs) >= page.total:
                break
        if len(runs) >= count:  # an undated run matters only if it is nearer than the farthest of these
            bounds = (runs[-1].date, bounds[1]) if newest_first else (bounds[0], runs[-1].date)
        runs += self._lists.undated_runs(filters, bounds, newest_first=newest_first, enough=count)
        return _oldest_first(runs)[:: -1 if newest_first else 1][:count]

    def task_instances(
        self,
        dag_ids: Collection[str] | None,
        run_ids: Collection[str] | None = None,
        *,
        task_ids: Collection[str] | None = None,
        states: Collection[State] | None = None,
        ended: tuple[datetime, datetime] | None = None,
        most: int | None = None,
    ) -> list[TaskInstance]:
        if states is not None and not self._features.awaits_input:
            states = set(states) - {State.AWAITING_INPUT}
        query = Query(
            _sorted(dag_ids), _sorted(run_ids), _sorted(task_ids), _sorted(states), ended or (None, None)
        )
        return self._lists.instances(query, decode.task_instance, most)

    def has_one_each(self, dag_id: str, run_ids: Collection[str], task_ids: Collection[str]) -> bool:
        query = Query([dag_id], _sorted(run_ids), _sorted(task_ids))
        return query.is_empty or self._lists.has_one_each(query, len(set(task_ids)))

    def cleared_with(self, dag_id: str, run_id: str, task_ids: Collection[str]) -> set[str]:
        if not task_ids:
            return set()
        body = self._clear_body(run_id, dry_run=True) | {"task_ids": _sorted(task_ids)}
        body["include_downstream"] = self.abilities.omits_setups
        rows = self._client.call(endpoints.TRY_CLEAR.at(dag_id), body)["task_instances"]
        return {row["task_id"] for row in rows} - set(task_ids)

    def is_expanded(self, dag_id: str, task_id: str) -> bool:
        # With no rows to list, Airflow looks at the task's definition, and the run need not exist.
        try:
            self._client.call(endpoints.INDEXES.at(dag_id, "rerun-bot__no_run", task_id))
        except NotFound:
            return False
        return True

    def ever_succeeded(self, task: TaskInstance) -> bool | None:
        if task.state is State.SUCCESS:
            return True
        # A clear raises max_tries. With no record of tries, one cleared and then marked failed is unknown.
        is_known = self.abilities.lists_tries or task.max_tries == 0
        states = {task.try_number: task.state} if task.state is State.FAILED and is_known else {}
        if self.abilities.lists_tries:
            rows = self._client.call(address(task, endpoints.TRIES, endpoints.TRIES_OF_INDEX))[
                "task_instances"
            ]
            if any(row.get("state") == State.SUCCESS for row in rows):
                return True
            states |= {row["try_number"]: decode.state(row.get("state")) for row in rows}
        # Tries from before Airflow kept them, or that were cleaned away, leave gaps.
        return False if states.keys() >= set(range(1, task.try_number + 1)) else None

    def log(self, task: TaskInstance, try_number: int, lines: int) -> Log:
        if try_number < 1:
            raise NotFound(
                f"{label(task.key)} has no try {try_number}. Its tries count from 1, once it has run."
            )
        endpoint = endpoints.LOG.at(task.dag_id, task.run_id, task.task_id, try_number)
        return self._log(
            task, try_number, endpoint, {"full_content": "true", "map_index": task.map_index}, lines
        )

    @abstractmethod
    def _log(
        self, task: TaskInstance, try_number: int, endpoint: Endpoint, query: Json, lines: int
    ) -> Log: ...

    def full_pools(self) -> set[str]:
        pools = self._pools()
        return {
            pool["name"] for pool in pools if pool["slots"] >= 0 and pool["open_slots"] <= 0
        }  # -1: no limit

    def _pools(self) -> list[Json]:
        return self._lists.collection(endpoints.POOLS, "pools", "name")

    def links_from(self, dag_id: str, tasks: Sequence[Task]) -> list[Link]:
        return self._links.leaving(dag_id, tasks)

    def sensor_links(self) -> list[Link]:
        return self._links.sensors()

    def missing_permissions(self) -> list[str]:
        rows = self._client.call(endpoints.DAGS, query={"limit": _DAGS_PROBED})["dags"]
        dag_ids = [row["dag_id"] for row in rows] or ["no_such_dag"]
        probes = [permissions.common_probes(dag_id) + self._probes(dag_id) for dag_id in dag_ids]
        return permissions.missing(self._client, probes)

    @abstractmethod
    def _probes(self, dag_id: str) -> list[Probe]:
        """For the permissions that only this REST version has."""

    def clear(self, tasks: Sequence[TaskInstance], *, note: str | None, original_version: bool) -> None:
        if not tasks:
            return
        [(dag_id, run_id)] = {(task.dag_id, task.run_id) for task in tasks}
        body = self._clear_body(run_id, dry_run=False) | self._selection(tasks)
        if self.abilities.notes_on_clear:
            body["note"] = fitted(note) if note else None
        if self.abilities.keeps_versions:
            body["run_on_latest_version"] = not original_version
        if self._features.guards_running:
            body["prevent_running_task"] = all(task.state not in ACTIVE for task in tasks)
        try:
            self._client.call(endpoints.CLEAR.at(dag_id), body)
        except NotFound:
            if self.abilities.clears_by_id:
                raise self._changed(tasks) from None
            raise

    def _clear_body(self, run_id: str, *, dry_run: bool) -> Json:
        widening = ("include_upstream", "include_downstream", "include_past", "include_future")
        narrowing = ("only_failed", "only_running")
        fields = dict.fromkeys(widening + narrowing, False) | self.CLEAR_FIELDS
        return fields | {"dry_run": dry_run, "dag_run_id": run_id, "reset_dag_runs": True}

    def _selection(self, tasks: Sequence[TaskInstance]) -> Json:
        if self.abilities.clears_by_id:
            return {
                "task_instance_ids": [task.id for task in tasks],
                "whole_expansion_ids": [],
                "include_later_loop_iterations": False,
                "keep_task_state": False,
            }
        if self.abilities.clears_one_index:
            return {"task_ids": [list(task.key) for task in tasks]}
        task_ids, wanted = sorted({task.task_id for task in tasks}), {task.key for task in tasks}
        if all(task.map_index < 0 for task in tasks):
            return {"task_ids": task_ids}
        # A task id means all its indexes, so the only two sets that can be named are checked, never assumed.
        present = self.task_instances([tasks[0].dag_id], [tasks[0].run_id], task_ids=task_ids)
        if wanted == {task.key for task in present if task.state in FAILED}:
            return {"task_ids": task_ids, "only_failed": True}
        idle = {State.NONE, State.REMOVED}  # the plan lists these apart: they have no result to lose
        if wanted == {task.key for task in present if task.key in wanted or task.state not in idle}:
            return {"task_ids": task_ids}
        raise Conflict(
            f"{self._client.name} can clear every index of {some(task_ids)}, or every failed one, and "
            "this is neither. Nothing was cleared. Ask for the whole task, or for its failed indexes."
        )

    def _changed(self, tasks: Sequence[TaskInstance]) -> Conflict:
        names = some(label(task.key) for task in tasks)
        return Conflict(f"{names} changed on {self._client.name}, so nothing was cleared. Ask again.")

    def mark(self, tasks: Sequence[TaskInstance], state: State, *, note: str | None) -> None:
        for done, write in enumerate(self._marks(tasks, state, fitted(note) if note else None)):
            try:
                write()
            except Unavailable as error:
                if done:  # Unavailable promises that nothing was done
                    raise Unsure(f"Only some of the tasks were marked. {error}", in_flight=False) from None
                raise

    @abstractmethod
    def _marks(self, tasks: Sequence[TaskInstance], state: State, note: str | None) -> list[Write]:
        """The writes, in order. Each sets the state of one task or more."""

    def requeue(self, dag_id: str, run_id: str) -> None:
        self._client.call(endpoints.EDIT_RUN.at(dag_id, run_id), {"state": "queued"})

    def set_paused(self, dag_id: str, paused: bool) -> None:
        self._client.call(endpoints.PAUSE.at(dag_id), {"is_paused": paused}, {"update_mask": "is_paused"})

    def create_run(
        self, dag_id: str, run_id: str, tick: Tick | None, *, conf: Mapping[str, Any] | None, note: str
    ) -> None:
        body: Json = {"dag_run_id": run_id, "conf": dict(conf or {}), "note": fitted(note)}
        if tick:
            body["logical_date"] = decode.stamp(tick.logical_date)
            if self.abilities.sets_interval:
                body["data_interval_start"] = decode.stamp(tick.interval_start)
                body["data_interval_end"] = decode.stamp(tick.interval_end)
        elif self.abilities.has_undated_runs:
            body["logical_date"] = None
        self._client.call(endpoints.CREATE_RUN.at(dag_id), body)
