"""Airflow 2, through REST v1."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from bot.airflow import logs
from bot.airflow.errors import AirflowError, NotFound
from bot.airflow.http import endpoints
from bot.airflow.http.client import Json
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.http.faults import Crashed
from bot.airflow.lists.v1 import ListsV1
from bot.airflow.permissions import Probe
from bot.airflow.rest import RestAirflow, Write, address, fitted
from bot.model.dag import Backfill, Dag, Log, State, TaskInstance, label

_PAST_THE_END = 1_000_000


class AirflowV1(RestAirflow):
    LISTS = ListsV1

    def _details(self, dag_id: str) -> Json:
        # The details lack the next run before 2.8, and the owners from then on.
        return super()._details(dag_id) | self._client.call(endpoints.DAG.at(dag_id))

    def _pools(self) -> list[Json]:
        with suppress(Crashed):
            return super()._pools()
        # A page that holds a pool with no limit is a 500, and such a pool is never full.
        total = self._client.call(endpoints.POOLS, query={"offset": _PAST_THE_END})["total_entries"]
        pools = []
        for offset in range(total):
            with suppress(Crashed):
                pools += self._client.call(endpoints.POOLS, query={"offset": offset, "limit": 1})["pools"]
        return pools

    def _has_intervals_by_kind(self, dag: Dag) -> bool:
        return bool(dag.schedule.cron or dag.schedule.every)

    def _log(self, task: TaskInstance, try_number: int, endpoint: Endpoint, query: Json, lines: int) -> Log:
        # Airflow 2 answers 200, with an apology as the log, for a try that never was.
        if try_number > task.try_number:
            now = self.task_instances([task.dag_id], [task.run_id], task_ids=[task.task_id])
            if not any(each.key == task.key and try_number <= each.try_number for each in now):
                raise NotFound(f"{label(task.key)} has no try {try_number}. Ask for an earlier one.")
        log: Log = self._client.stream(endpoint, query, "text/plain", partial(logs.from_text, count=lines))
        return log

    def _probes(self, dag_id: str) -> list[Probe]:
        return [Probe(endpoints.DATASETS, query={"limit": 1})]

    def ticks(self, dag_id: str, first: datetime, last: datetime) -> list[datetime] | None:
        return None

    def backfills(self, dag_id: str) -> list[Backfill]:
        return []

    def ui_link(self, dag_id: str, run_id: str | None = None) -> str:
        page = f"{self._ui}/dags/{quote(dag_id, safe='')}/grid"
        return f"{page}?{urlencode({'dag_run_id': run_id})}" if run_id else page

    def _marks(self, tasks: Sequence[TaskInstance], state: State, note: str | None) -> list[Write]:
        return [partial(self._mark, task, state, note) for task in tasks]

    def _mark(self, task: TaskInstance, state: State, note: str | None) -> None:
        if note:
            self._client.call(address(task, endpoints.NOTE_TASK, endpoints.NOTE_INDEX), {"note": note})
        body = {"dry_run": False, "new_state": state.value}
        self._client.call(address(task, endpoints.MARK, endpoints.MARK_INDEX), body)

    def set_run_note(self, dag_id: str, run_id: str, note: str) -> None:
        self._client.call(endpoints.NOTE_RUN.at(dag_id, run_id), {"note": fitted(note)})

    def create_backfill(
        self,
        dag_id: str,
        first: datetime,
        last: datetime,
        *,
        conf: Mapping[str, Any] | None,
        max_active_runs: int,
        backwards: bool,
        depends_on_past: bool,
    ) -> None:
        raise self._no_backfills()

    def set_backfill_paused(self, backfill_id: int, paused: bool) -> None:
        raise self._no_backfills()

    def _no_backfills(self) -> AirflowError:
        return AirflowError(
            f"{self._client.name} runs Airflow {self.abilities.version}, whose API has no backfills. "
            "Ask again, for a plan that fits this version."
        )
