"""Airflow 3, through REST v2."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from bot.airflow import decode, logs
from bot.airflow.clears import WIDENING
from bot.airflow.http import endpoints, faults
from bot.airflow.http.client import Json
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.lists.paging import chunks
from bot.airflow.lists.v2 import ListsV2
from bot.airflow.permissions import Probe
from bot.airflow.rest import RestAirflow, Write, address, fitted
from bot.model.dag import Backfill, Dag, Log, State, TaskInstance

_MARKS_A_CALL = 50  # Airflow works through them one by one, and must answer within the timeout
_INTERVAL_TIMETABLES = ["CronDataIntervalTimetable", "DeltaDataIntervalTimetable"]


class AirflowV2(RestAirflow):
    LISTS = ListsV2

    def _has_intervals_by_kind(self, dag: Dag) -> bool:
        if not self._features.filters_timetables:
            return False
        rows = self._lists.dags({"dag_id_pattern": dag.dag_id, "timetable_type": _INTERVAL_TIMETABLES})
        return any(row["dag_id"] == dag.dag_id for row in rows)

    def _log(self, task: TaskInstance, try_number: int, endpoint: Endpoint, query: Json, lines: int) -> Log:
        consume = partial(logs.from_records, count=lines)
        log: Log = self._client.stream(endpoint, query, "application/x-ndjson", consume)
        return log

    def _probes(self, dag_id: str) -> list[Probe]:
        return [
            Probe(endpoints.ASSETS, query={"limit": 1}),
            Probe(endpoints.BACKFILLS, query={"dag_id": dag_id, "limit": 1}),
            Probe(endpoints.TRY_BACKFILL, {"dag_id": dag_id}),
        ]

    def ticks(self, dag_id: str, first: datetime, last: datetime) -> list[datetime] | None:
        last = min(last, datetime.now(UTC))
        if first > last:
            return []
        body = _backfill(dag_id, first, last) | {"reprocess_behavior": "completed", "run_backwards": False}
        try:
            rows = self._client.call(endpoints.TRY_BACKFILL, body)["backfills"]
        except faults.Rejected:  # no periodic schedule, or the DAG allows no backfill
            return None
        return sorted({decode.instant(row["logical_date"]) for row in rows if row.get("logical_date")})

    def backfills(self, dag_id: str) -> list[Backfill]:
        rows = self._lists.collection(endpoints.BACKFILLS, "backfills", "id", {"dag_id": dag_id})
        return sorted(map(decode.backfill, rows), key=lambda backfill: backfill.id)

    def ui_link(self, dag_id: str, run_id: str | None = None) -> str:
        page = f"{self._ui}/dags/{quote(dag_id, safe='')}"
        return f"{page}/runs/{quote(run_id, safe='')}" if run_id else page

    def _marks(self, tasks: Sequence[TaskInstance], state: State, note: str | None) -> list[Write]:
        change: Json = dict.fromkeys(WIDENING, False)
        change |= {"new_state": state.value} | ({"note": note} if note else {})
        if self.abilities.marks_in_bulk:
            return [partial(self._mark_many, part, change) for part in chunks(tasks, _MARKS_A_CALL)]
        targets = [address(task, endpoints.MARK, endpoints.MARK_INDEX) for task in tasks]
        return [partial(self._client.call, target, change) for target in targets]

    def _mark_many(self, tasks: Sequence[TaskInstance], change: Json) -> None:
        [dag_id] = {task.dag_id for task in tasks}
        entities = (
            {
                "dag_id": dag_id,
                "dag_run_id": task.run_id,
                "task_id": task.task_id,
                "map_index": task.map_index,
            }
            for task in tasks
        )
        # Airflow keeps the order of actions, but not of the entities within one.
        actions = [
            {"action": "update", "action_on_non_existence": "fail", "entities": [entity | change]}
            for entity in entities
        ]
        answer = self._client.call(endpoints.MARK_MANY.at(dag_id), {"actions": actions})
        for error in answer["update"].get("errors") or ():
            if error.get("status_code") == 403:
                raise faults.forbidden(self._client.name, endpoints.MARK_MANY)
            raise faults.refused(self._client.name, error.get("status_code") or 400, str(error.get("error")))

    def set_run_note(self, dag_id: str, run_id: str, note: str) -> None:
        self._client.call(
            endpoints.EDIT_RUN.at(dag_id, run_id), {"note": fitted(note)}, {"update_mask": "note"}
        )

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
        body = _backfill(dag_id, first, last) | {
            "reprocess_behavior": "failed" if depends_on_past else "none",
            "run_backwards": backwards,
            "dag_run_conf": dict(conf or {}),
            "max_active_runs": max_active_runs,
        }
        if self.abilities.keeps_versions:
            body["run_on_latest_version"] = True
        self._client.call(endpoints.CREATE_BACKFILL, body)

    def set_backfill_paused(self, backfill_id: int, paused: bool) -> None:
        self._client.call(endpoints.HOLD_BACKFILL.at(backfill_id, "pause" if paused else "unpause"))


def _backfill(dag_id: str, first: datetime, last: datetime) -> Json:
    return {"dag_id": dag_id, "from_date": decode.stamp(first), "to_date": decode.stamp(last)}
