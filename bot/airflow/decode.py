"""Airflow's JSON as the bot's model, for both REST versions. Absent, null and unknown fields are no error."""

import re
from datetime import UTC, datetime, timedelta
from sys import intern
from typing import Any

from pydantic import TypeAdapter

from bot.airflow.http.client import Json
from bot.model.dag import Backfill, Dag, DagSummary, Param, Run, Schedule, State, Task, TaskInstance, Tick

_STATES: dict[str | None, State] = {None: State.NONE, **{state.value: state for state in State}}
_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON = re.compile(r"[\d*/,-]+\s+[\d*/,-]+(\s+[\w*/,#?-]+){3,4}")
_DELTA = re.compile(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_BY_ASSETS = re.compile(r"(Partitioned )?(Asset|Dataset)( or .*)?")


def stamp(moment: datetime) -> str:
    """Always UTC: Airflow 3 compares the bounds of a range as strings."""
    return moment.astimezone(UTC).isoformat()


def instant(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _maybe(text: str | None) -> datetime | None:
    return instant(text) if text else None


def state(name: str | None) -> State:
    """A state that the bot does not know counts as running, which it neither touches nor calls ended."""
    return _STATES.get(name, State.RUNNING)


def _duration(value: Any) -> timedelta | None:
    if isinstance(value, dict):
        return timedelta(value["days"], value["seconds"], value["microseconds"])
    return TypeAdapter(timedelta).validate_python(value) if value else None


def _zone(text: str | None) -> str:
    """Before 2.8 it is a repr, such as Timezone('Asia/Tokyo')."""
    quoted = re.search(r"""['"](.+?)['"]""", text or "")
    return quoted[1] if quoted else text or "UTC"


def schedule(row: Json) -> Schedule:
    match row.get("timetable_summary") or row.get("schedule_interval"):
        case None | "None" | {"value": "None"}:
            return Schedule()
        case str(words) | {"value": str(words)}:
            words = words.strip()
        case {"__type": "TimeDelta"} as delta:
            words = str(_duration(delta))
        case _:
            words = row.get("timetable_description") or "a relative delta"
    if parts := _DELTA.fullmatch(words):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups())
        return Schedule(words, every=timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds))
    cron = _PRESETS.get(words, words)
    if _CRON.fullmatch(cron):
        return Schedule(words, cron=cron)
    return Schedule(words, by_assets=bool(row.get("asset_expression") or _BY_ASSETS.fullmatch(words)))


def summary(row: Json) -> DagSummary:
    owners = (owner.strip() for owner in row.get("owners") or ())
    return DagSummary(row["dag_id"], tuple(owners), tuple(tag["name"] for tag in row.get("tags") or ()))


def _next_tick(row: Json) -> Tick | None:
    date = _maybe(row.get("next_dagrun_logical_date") or row.get("next_dagrun"))
    if date is None:
        return None
    start, end = (_maybe(row.get(f"next_dagrun_data_interval_{side}")) for side in ("start", "end"))
    return Tick(date, start or date, end or date)


def _param(value: Any) -> Param:
    if isinstance(value, dict) and "schema" in value:
        return Param(value.get("value"), value["schema"] or {})
    return Param(value)


def dag(row: Json) -> Dag:
    listed = summary(row)
    most_runs = row.get("max_active_runs")
    return Dag(
        listed.dag_id,
        schedule(row),
        is_paused=bool(row.get("is_paused")),
        is_stale=bool(row.get("is_stale") or row.get("is_active") is False or row.get("has_import_errors")),
        catchup=bool(row.get("catchup")),
        start_date=_maybe(row.get("start_date")),
        end_date=_maybe(row.get("end_date")),
        next_tick=_next_tick(row),
        reported_zone=_zone(row.get("timezone")),
        max_active_runs=Dag.max_active_runs if most_runs is None else most_runs,
        run_timeout=_duration(row.get("dag_run_timeout")),
        owners=listed.owners,
        tags=listed.tags,
        docs=row.get("doc_md"),
        params={name: _param(value) for name, value in (row.get("params") or {}).items()},
        is_versioned=bool(row.get("bundle_version")),
        running_runs=row.get("active_runs_count"),
    )


def task(row: Json) -> Task:
    return Task(
        row["task_id"],
        downstream=frozenset(row.get("downstream_task_ids") or ()),
        trigger_rule=row.get("trigger_rule") or Task.trigger_rule,
        operator=(row.get("class_ref") or {}).get("class_name") or "",
        is_mapped=bool(row.get("is_mapped")),
        depends_on_past=bool(row.get("depends_on_past")),
        wait_for_downstream=bool(row.get("wait_for_downstream")),
        pool=row.get("pool") or Task.pool,
        start_date=_maybe(row.get("start_date")),
        end_date=_maybe(row.get("end_date")),
    )


def run(row: Json) -> Run:
    logical_date = row.get("logical_date")
    return Run(
        intern(row["dag_id"]),
        row["dag_run_id"],
        instant(logical_date or row["run_after"]),
        state=state(row.get("state")),
        run_type=row.get("run_type") or "manual",
        is_dated=bool(logical_date),
        interval_start=_maybe(row.get("data_interval_start")),
        interval_end=_maybe(row.get("data_interval_end")),
        started=_maybe(row.get("start_date")),
        ended=_maybe(row.get("end_date")),
        note=row.get("note"),
        conf=row.get("conf") or {},
        is_stranded="execution_date" in row
        and (row.get("run_type"), row.get("state")) == ("backfill", "queued"),
    )


def task_instance(row: Json) -> TaskInstance:
    index = row.get("map_index")
    # A long list repeats a few names, so each is kept once.
    return TaskInstance(
        intern(row["dag_id"]),
        intern(row["dag_run_id"]),
        intern(row["task_id"]),
        -1 if index is None else index,
        state(row.get("state")),
        row.get("try_number") or 0,
        row.get("max_tries") or 0,
        row.get("id"),
        _maybe(row.get("start_date")),
        _maybe(row.get("end_date")),
        intern(row.get("pool") or Task.pool),
        row.get("note"),
        (row.get("dag_version") or {}).get("version_number"),
    )


def backfill(row: Json) -> Backfill:
    return Backfill(
        row["id"],
        instant(row["from_date"]),
        instant(row["to_date"]),
        instant(row["created_at"]),
        is_paused=bool(row.get("is_paused")),
        is_completed=bool(row.get("completed_at")),
        max_active_runs=row.get("max_active_runs") or 0,
    )
