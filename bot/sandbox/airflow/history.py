"""Writes past runs straight into Airflow's tables, as the scheduler would have left them."""

import json
import pickle
import uuid
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import DictRow

from bot.sandbox.airflow.past import PastRun, PastTask
from bot.sandbox.airflow.process import HOST
from bot.sandbox.airflow.server import AirflowServer
from bot.sandbox.airflow.task_logs import write_logs

Row = dict[str, Any]

TASK_TIME = timedelta(seconds=2)
RUNS_WITH_ALL_LOGS = 100  # the last ones; earlier runs have logs for their failures only
ENDED = {"success", "failed", "skipped", "upstream_failed", "up_for_retry"}
TRIGGERS = {"scheduled": "TIMETABLE", "backfill": "BACKFILL", "asset_triggered": "ASSET"}
# Parents first. Rows name the columns of every Airflow version, and a server takes those that it has.
TABLES = (
    "backfill",
    "dag_run",
    "backfill_dag_run",
    "task_instance",
    "task_instance_history",
    "xcom",
    "xcom_v2",
    "task_map",
    "rendered_task_instance_fields",
    "rtif_v2",
)


def record(server: AirflowServer, dag_id: str, runs: Sequence[PastRun]) -> None:
    """The scheduler sees all the runs or none."""
    with server.connect() as connection:
        history = _History(server, connection, dag_id)
        for number, run in enumerate(runs):
            history.add_run(run, all_logs=len(runs) - number <= RUNS_WITH_ALL_LOGS)
        for table in TABLES:
            _copy(connection, table, history.rows[table])


class _History:
    def __init__(self, server: AirflowServer, connection: psycopg.Connection[DictRow], dag_id: str) -> None:
        self.rows: dict[str, list[Row]] = defaultdict(list)
        self._server, self._connection, self._dag_id = server, connection, dag_id
        self._tasks = {task["task_id"]: task for task in server.rest("GET", f"/dags/{dag_id}/tasks")["tasks"]}
        self._log_template = self._value("SELECT max(id) FROM log_template")
        column = "dag_hash" if server.major == 2 else "dag_version_id"
        order = "last_updated" if server.major == 2 else "created_at"
        self._code = self._value(
            f"SELECT {column} FROM serialized_dag WHERE dag_id = %s ORDER BY {order} DESC", dag_id
        )

    def add_run(self, run: PastRun, all_logs: bool) -> None:
        start, end = run.interval or (None, None)
        ended = run.started + TASK_TIME * len(run.tasks)
        is_backfill = run.run_type == "backfill" and self._server.major == 3
        row = {
            "id": self._next_id("dag_run"),
            "dag_id": self._dag_id,
            "run_id": run.run_id,
            "run_type": run.run_type,
            "state": run.state,
            **dict.fromkeys(("logical_date", "execution_date"), run.logical_date),
            "data_interval_start": start,
            "data_interval_end": end,
            "run_after": end if end and run.run_type in {"scheduled", "backfill"} else run.started,
            **dict.fromkeys(("created_at", "queued_at"), run.started),
            "start_date": None if run.state == "queued" else run.started,
            "end_date": ended if run.state in ENDED else None,
            "updated_at": ended,
            "conf": pickle.dumps(run.conf, 4) if self._server.major == 2 else json.dumps(run.conf),
            "external_trigger": run.run_type == "manual",
            "triggered_by": TRIGGERS.get(run.run_type, "REST_API"),
            "clear_number": 0,
            "log_template_id": self._log_template,
            "backfill_id": self._next_id("backfill") if is_backfill else None,
            **dict.fromkeys(("dag_hash", "created_dag_version_id"), self._code),
        }
        self.rows["dag_run"].append(row)
        if is_backfill:
            self._add_backfill(run, row)
        for number, task in enumerate(run.tasks):
            started = run.started + TASK_TIME * number
            self._add_task(row, task, started)
            if all_logs or task.state == "failed":
                write_logs(self._server, self._dag_id, run.run_id, task, started)

    def _add_backfill(self, run: PastRun, row: Row) -> None:
        self.rows["backfill"].append(
            {
                "id": row["backfill_id"],
                "dag_id": self._dag_id,
                **dict.fromkeys(("from_date", "to_date"), run.logical_date),
                **dict.fromkeys(("created_at", "updated_at"), run.started),
                "completed_at": row["end_date"],
                "dag_run_conf": row["conf"],
                "is_paused": False,
                "reprocess_behavior": "none",
                "max_active_runs": 10,
            }
        )
        link = {"backfill_id": row["backfill_id"], "dag_run_id": row["id"], "sort_ordinal": 1}
        self.rows["backfill_dag_run"].append(link | {"logical_date": run.logical_date})

    def _add_task(self, run: Row, task: PastTask, started: datetime) -> None:
        definition, tries = self._tasks[task.task_id], len(task.tries)
        took = TASK_TIME if task.has_started else timedelta()
        has_ended = task.state in ENDED
        key = {"dag_id": self._dag_id, "run_id": run["run_id"], "task_id": task.task_id}
        key["map_index"] = task.map_index
        row = key | {
            "id": _uuid7(started),
            "region_index": task.map_index,
            "working_set": True,
            "archived_reason": None,
            "state": task.state,
            "try_number": tries,
            "max_tries": max(int(definition["retries"] or 0), tries - 1),
            **dict.fromkeys(("queued_dttm", "scheduled_dttm"), started if task.has_started else None),
            "start_date": started if task.has_started or has_ended else None,
            "end_date": started + took if has_ended else None,
            "duration": took.total_seconds() if has_ended else None,
            "updated_at": started + took,
            "hostname": HOST if tries else "",
            "unixname": "airflow",
            "pool": definition["pool"],
            "pool_slots": int(definition["pool_slots"]),
            "queue": definition["queue"],
            "priority_weight": int(definition["priority_weight"]),
            "operator": definition["class_ref"]["class_name"],
            "custom_operator_name": definition["operator_name"] if self._server.major == 3 else None,
            "task_display_name": task.task_id,
            "executor_config": pickle.dumps({}, 4),
            "dag_version_id": self._code,
        }
        if task.earlier_tries and not task.has_started and self._server.is_at_least("3.4"):
            row["try_number"] = tries + 1  # there the clear itself counts the next try
        self.rows["task_instance"].append(row)
        for number, state in enumerate(task.earlier_tries, 1):
            self._add_earlier_try(row | {"try_number": number, "state": state, "hostname": HOST}, started)
        owner = key | {"task_instance_id": row["id"]}
        if task.mapped_over is not None:
            value, length = json.dumps(task.mapped_over), len(task.mapped_over)
            result = owner | {
                "id": _uuid7(started),
                "dag_run_id": run["id"],
                "key": "return_value",
                "value": value.encode() if self._server.major == 2 else value,
                "timestamp": started,
                **dict.fromkeys(("length", "mapped_length"), length),
            }
            for table in ("xcom", "task_map", "xcom_v2"):
                self.rows[table].append(result)
        if task.rendered_fields is not None:
            fields = owner | {"id": _uuid7(started), "rendered_fields": json.dumps(task.rendered_fields)}
            for table in ("rendered_task_instance_fields", "rtif_v2"):
                self.rows[table].append(fields)

    def _add_earlier_try(self, row: Row, started: datetime) -> None:
        if self._server.is_at_least("3.4"):  # it keeps every try in the one table
            archived = {"id": _uuid7(started), "working_set": None, "archived_reason": "retry"}
            self.rows["task_instance"].append(row | archived)
        else:
            del row["id"]
            self.rows["task_instance_history"].append(row | {"task_instance_id": _uuid7(started)})

    def _next_id(self, table: str) -> Any:
        return self._value("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", table)

    def _value(self, query: str, *values: object) -> Any:
        return next(iter(self._connection.execute(query, values).fetchall()[0].values()))


def _uuid7(at: datetime) -> uuid.UUID:
    """Airflow 3's ids sort by the time of their making."""
    milliseconds = int(min(at, datetime.now(UTC)).timestamp() * 1000)
    return uuid.UUID(f"{milliseconds:012x}7{uuid.uuid4().hex[13:]}")


def _copy(connection: psycopg.Connection[DictRow], table: str, rows: list[Row]) -> None:
    if not rows:
        return
    query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s)"
    columns = [each["attname"] for each in connection.execute(query, [table]) if each["attname"] in rows[0]]
    if not columns:  # this version has no such table
        return
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(sql.Identifier(table), names)
    with connection.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row([row[column] for column in columns])
