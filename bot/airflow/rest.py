"""The part of the Airflow interface that is the same in both REST versions."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar

from bot.airflow import decode, permissions
from bot.airflow.api import Airflow
from bot.airflow.clears import Clears
from bot.airflow.errors import Conflict, NotFound, Unavailable, Unsure
from bot.airflow.http import endpoints
from bot.airflow.http.client import Client, Json
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.links import Links
from bot.airflow.lists.common import LONG_AGO, Lists, Query
from bot.airflow.permissions import Probe
from bot.airflow.runs import Runs
from bot.airflow.versions import Version
from bot.config.settings import AirflowEntry
from bot.model.dag import (
    ACTIVE,
    Dag,
    DagSummary,
    History,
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

_LONGEST_NOTE = 1_000
_DAGS_PROBED = 5

Write = Callable[[], object]


def fitted(note: str | None) -> str | None:
    return f"{note[: _LONGEST_NOTE - 1]}…" if note and len(note) > _LONGEST_NOTE else note


def address(task: TaskInstance, unmapped: Endpoint, mapped: Endpoint) -> Endpoint:
    names = (task.dag_id, task.run_id, task.task_id)
    return unmapped.at(*names) if task.map_index < 0 else mapped.at(*names, task.map_index)


def _sorted(values: Iterable[Any] | None) -> list[Any] | None:
    return None if values is None else sorted(set(values))


class RestAirflow(Airflow):
    LISTS: ClassVar[type[Lists]]

    def __init__(self, client: Client, entry: AirflowEntry, version: Version) -> None:
        self.abilities = version.abilities
        self._features = version.features
        self._client = client
        self._ui = entry.ui_url or entry.url
        self._lists = self.LISTS(client, version.features)
        self._runs = Runs(self._lists)
        self._links = Links(client, self._lists, self._runs)
        self._clears = Clears(
            client.name, version, lambda dag, run, tasks: self.task_instances([dag], [run], task_ids=tasks)
        )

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
            if run.is_tick:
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
        with_undated: bool = True,
    ) -> list[Run]:
        return self._runs.within([dag_id], (first, last), states, most, with_undated)

    def troubled_runs(
        self, dag_id: str, first: datetime | None, last: datetime | None, *, most: int, with_undated: bool
    ) -> list[Run]:
        can_count = self._features.pages_task_lists
        runs = self._runs.troubled(dag_id, (first, last), most, with_undated) if can_count else None
        return self.runs(dag_id, first, last, most=most, with_undated=with_undated) if runs is None else runs

    def active_runs(self, dag_ids: Collection[str]) -> list[Run]:
        return self._runs.within(dag_ids, states=ACTIVE)

    def histories(self, dag_ids: Collection[str], count: int) -> dict[str, History]:
        return self._runs.histories(dag_ids, count)

    def runs_before(self, dag_id: str, moment: datetime | None, count: int) -> list[Run]:
        return self._runs.nearest(dag_id, (LONG_AGO, moment), count, newest_first=True)

    def runs_after(self, dag_id: str, moment: datetime, count: int) -> list[Run]:
        return self._runs.nearest(dag_id, (moment, None), count, newest_first=False)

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
        body = self._clears.trial(run_id, task_ids)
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
        limited = (pool for pool in self._pools() if pool["slots"] >= 0)
        return {pool["name"] for pool in limited if pool["open_slots"] <= 0}

    def _pools(self) -> list[Json]:
        return self._lists.collection(endpoints.POOLS, "pools", "name")

    def asset_links(self, dag_ids: Collection[str]) -> list[Link]:
        return self._links.of_assets(dag_ids)

    def operator_links(self, dag_id: str, tasks: Sequence[Task]) -> list[Link]:
        return self._links.of_operators(dag_id, tasks)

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
        body = self._clears.real(tasks, fitted(note), original_version)
        try:
            self._client.call(endpoints.CLEAR.at(tasks[0].dag_id), body)
        except NotFound:
            if not self.abilities.clears_by_id:
                raise
            changed = f"{some(label(task.key) for task in tasks)} changed on {self._client.name}"
            raise Conflict(f"{changed}, so nothing was cleared. Ask again.") from None

    def mark(self, tasks: Sequence[TaskInstance], state: State, *, note: str | None) -> None:
        for done, write in enumerate(self._marks(tasks, state, fitted(note))):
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
