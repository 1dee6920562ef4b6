"""What Airflow holds: DAGs, runs and task instances. Every datetime is aware, in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any


class State(StrEnum):
    NONE = "none"
    SCHEDULED = "scheduled"
    QUEUED = "queued"
    RUNNING = "running"
    RESTARTING = "restarting"
    DEFERRED = "deferred"
    AWAITING_INPUT = "awaiting_input"
    UP_FOR_RETRY = "up_for_retry"
    UP_FOR_RESCHEDULE = "up_for_reschedule"
    SUCCESS = "success"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"
    REMOVED = "removed"

    @property
    def words(self) -> str:
        return "no state" if self is State.NONE else self.value.replace("_", " ")


FAILED = frozenset({State.FAILED, State.UPSTREAM_FAILED})
ENDED = FAILED | {State.SUCCESS, State.SKIPPED, State.REMOVED}
UNFINISHED = frozenset(State) - ENDED
ACTIVE = UNFINISHED - {State.NONE}

Key = tuple[str, int]  # task id and map index: one task instance of a run


def label(key: Key) -> str:
    task_id, map_index = key
    return task_id if map_index < 0 else f"{task_id}[{map_index}]"


@dataclass(frozen=True)
class DagSummary:
    dag_id: str
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schedule:
    """`cron` or `every` is set for a plain schedule; neither for none, assets or a custom timetable."""

    summary: str | None = None  # Airflow's words; None when the DAG has no schedule
    cron: str | None = None  # presets such as @daily are expanded
    every: timedelta | None = None
    by_assets: bool = False


@dataclass(frozen=True)
class Tick:
    """One date of a schedule. With a trigger timetable the interval has no length."""

    logical_date: datetime
    interval_start: datetime
    interval_end: datetime


@dataclass(frozen=True)
class Dag:
    dag_id: str
    schedule: Schedule = Schedule()
    is_paused: bool = False
    is_stale: bool = False  # its file is gone or no longer imports, so nothing of it is scheduled
    catchup: bool = False
    start_date: datetime | None = None
    end_date: datetime | None = None
    next_tick: Tick | None = None  # the run that the scheduler will create next
    reported_zone: str = "UTC"  # the server's zone, unless Abilities.reports_dag_zone
    max_active_runs: int = 16
    run_timeout: timedelta | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    docs: str | None = None
    params: Mapping[str, "Param"] = field(default_factory=dict)
    is_versioned: bool = False  # its bundle keeps old code, so a rerun can use the original
    running_runs: int | None = None  # at most so many; None where Airflow does not say


@dataclass(frozen=True)
class Param:
    default: Any = field(default=None, repr=False)
    schema: Mapping[str, Any] = field(default_factory=dict)  # JSON Schema


@dataclass(frozen=True)
class Task:
    task_id: str
    downstream: frozenset[str] = frozenset()
    trigger_rule: str = "all_success"
    operator: str = ""  # the class's name
    is_mapped: bool = False  # false inside a mapped group
    depends_on_past: bool = False
    wait_for_downstream: bool = False
    pool: str = "default_pool"
    start_date: datetime | None = None
    end_date: datetime | None = None

    @property
    def is_marker(self) -> bool:
        return "ExternalTaskMarker" in self.operator

    def is_in_time(self, date: datetime) -> bool:
        """Whether a run of this date gets an instance of the task. A backfill's runs get one anyway."""
        return (self.start_date or date) <= date <= (self.end_date or date)


@dataclass(frozen=True)
class Run:
    dag_id: str
    run_id: str
    date: datetime  # the logical date or, where `is_dated` is false, the run-after time
    state: State = State.SUCCESS
    run_type: str = "scheduled"
    is_dated: bool = True
    interval_start: datetime | None = None
    interval_end: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    note: str | None = None
    conf: Mapping[str, Any] = field(default_factory=dict, repr=False)
    is_stranded: bool = False  # Airflow 2 never starts a backfill's run that a clear has queued

    @property
    def is_tick(self) -> bool:
        """Whether the schedule gave it its date."""
        return self.is_dated and self.run_type in {"scheduled", "backfill"}


@dataclass(frozen=True)
class History:
    """A DAG's newest runs, and what they prove about its others."""

    runs: tuple[Run, ...]  # newest first
    whole_after: datetime | None  # every run with a later date is among them; None: every run is
    may_have_undated: bool

    @property
    def is_whole(self) -> bool:
        return self.whole_after is None

    def reaches(self, moment: datetime) -> bool:
        return self.whole_after is None or moment > self.whole_after


@dataclass(frozen=True, slots=True)
class TaskInstance:
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = -1
    state: State = State.NONE
    try_number: int = 0
    max_tries: int = 0
    id: str | None = None  # Airflow 3 only; a clear gives a new one
    started: datetime | None = None
    ended: datetime | None = None
    pool: str = "default_pool"
    note: str | None = None
    version: int | None = None  # the DAG version that it ran, on Airflow 3

    @property
    def key(self) -> Key:
        return self.task_id, self.map_index


@dataclass(frozen=True)
class Backfill:
    """One of Airflow 3's own backfills. A cancelled one is completed and stays paused."""

    id: int
    first: datetime
    last: datetime
    created: datetime
    is_paused: bool = False
    is_completed: bool = False
    max_active_runs: int = 10


class LinkKind(StrEnum):
    FEEDS = "feeds"
    SENSOR = "sensor"
    MARKER = "marker"
    TRIGGER = "trigger"
    ASSET = "asset"


@dataclass(frozen=True)
class Link:
    """`source` feeds `target`. The task is the target's for a sensor, otherwise the source's."""

    source: str
    target: str
    kind: LinkKind
    task_id: str | None = None

    @property
    def starts_target(self) -> bool:
        """Whether Airflow itself starts the target when the task runs."""
        return self.kind in {LinkKind.ASSET, LinkKind.TRIGGER}


@dataclass(frozen=True)
class Log:
    error: str | None  # the exception's own line, such as "ValueError: no rows"
    tail: tuple[str, ...]
