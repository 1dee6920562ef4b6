"""A plan: frozen data that says what will be written and what will then run. Every verb makes one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from bot.model.dag import Key, Link, State, Tick
from bot.model.request import Offer, Request
from bot.model.zone import Zone


class Effect(StrEnum):
    RERUN = "rerun"
    CREATE = "create"  # runs in a new run
    MARK = "mark"
    ALSO_RUNS = "also_runs"  # nobody asked for it
    PLACEHOLDER = "placeholder"  # left out of a new run, so given a state that keeps it from running


class Fate(StrEnum):
    """What becomes of a task if everything before it succeeds."""

    RUNS = "runs"
    MAYBE = "maybe"
    SKIPPED = "skipped"
    BLOCKED = "blocked"
    MARKED = "marked"


@dataclass(frozen=True, slots=True)
class PlannedTask:
    """A task instance as it was at preview, and what the plan does to it."""

    task_id: str
    effect: Effect
    map_index: int = -1
    state: State | None = None  # None: the run has no such instance yet
    try_number: int = 0
    id: str | None = None
    is_cleared: bool = False  # by the bot's own write
    becomes: State | None = None  # the state that a mark or placeholder sets
    fate: Fate = Fate.RUNS
    cause: str | None = None  # of a fate other than RUNS: "extract failed"
    role: str | None = None  # why it also runs: "setup", "teardown", "new", "never ran", "after the mark"

    @property
    def key(self) -> Key:
        return self.task_id, self.map_index

    @property
    def may_run(self) -> bool:
        return self.fate in {Fate.RUNS, Fate.MAYBE}


@dataclass(frozen=True)
class PlannedRun:
    date: datetime
    tasks: tuple[PlannedTask, ...]  # upstream first
    run_id: str | None = None  # None: the plan creates it
    is_dated: bool = True  # otherwise `date` is its run-after time
    tick: Tick | None = None  # of a run to create; None for a manual run for now


class Kind(StrEnum):
    CLEAR = "clear"
    MARK = "mark"
    TRIGGER = "trigger"  # one manual run; also how Airflow 2 fills a missing date
    BACKFILL = "backfill"  # one of Airflow 3's own backfills, over a stretch of missing dates
    COMPANION = "companion"  # one date through Airflow 2's own backfill, run by the companion DAG
    PAUSE = "pause"
    UNPAUSE = "unpause"


@dataclass(frozen=True)
class Step:
    kind: Kind
    dag_id: str
    runs: tuple[PlannedRun, ...] = ()  # one, but a stretch for BACKFILL and none for PAUSE and UNPAUSE
    after: tuple[int, ...] = ()  # the steps that must succeed first, by their place in the plan

    @property
    def task_count(self) -> int:
        """Without the placeholders."""
        return sum(task.effect is not Effect.PLACEHOLDER for run in self.runs for task in run.tasks)


class Concern(StrEnum):
    """What a notice is about, worst first."""

    INTERRUPTS = "interrupts"
    OVERWRITES = "overwrites"
    ALSO_RUNS = "also_runs"
    STARTS_ELSEWHERE = "starts_elsewhere"
    STAYS_BLOCKED = "stays_blocked"
    WILL_NOT_START = "will_not_start"
    LEFT_OUT = "left_out"
    UNKNOWN = "unknown"
    NOTE = "note"


@dataclass(frozen=True)
class Notice:
    concern: Concern
    text: str  # whole sentences of plain text
    offers: tuple[Offer, ...] = ()


@dataclass(frozen=True)
class LeftRun:
    """A date of a backfill that the plan leaves as it is."""

    dag_id: str
    date: datetime
    why: str  # "all done"


@dataclass(frozen=True)
class Plan:
    request: Request
    env: str
    zone: Zone  # the first DAG's, or the one in which a wall-clock window was read
    zones: Mapping[str, Zone]  # for each DAG that the plan has steps or left runs in
    steps: tuple[Step, ...] = ()  # in the order of sending; none in an empty plan
    notices: tuple[Notice, ...] = ()  # worst first
    left: tuple[LeftRun, ...] = ()
    links: tuple[Link, ...] = ()  # the edges that --recursive used
    max_active: int = 1  # runs in flight
    usually_takes: timedelta | None = None

    @property
    def dag_ids(self) -> list[str]:
        return list(dict.fromkeys(step.dag_id for step in self.steps))

    def tasks(self) -> Iterator[tuple[Step, PlannedRun, PlannedTask]]:
        return ((step, run, task) for step in self.steps for run in step.runs for task in run.tasks)
