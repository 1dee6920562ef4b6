"""What someone asked for, and the two ways to answer with a better question."""

from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum

from bot.model.dag import State
from bot.model.when import Span, When


class Verb(StrEnum):
    CLEAR = "clear"
    BACKFILL = "backfill"
    MARK = "mark"
    TRIGGER = "trigger"
    PAUSE = "pause"
    UNPAUSE = "unpause"
    FAILURES = "failures"  # a bare `/rerun`, or `/rerun DAG`
    STATUS = "status"
    LOGS = "logs"
    SCHEDULE = "schedule"
    HISTORY = "history"
    FREEZE = "freeze"
    THAW = "thaw"
    HELP = "help"


@dataclass(frozen=True)
class TaskName:
    """An exact task or group, or one index of a mapped one."""

    name: str
    index: int | None = None

    def __str__(self) -> str:
        return self.name if self.index is None else f"{self.name}[{self.index}]"


@dataclass(frozen=True)
class Request:
    verb: Verb
    dag: str | None = None  # an id or a glob; with `dag_regex`, a pattern
    when: When = ()

    tasks: tuple[TaskName, ...] = ()
    task_regex: str | None = None
    exclude: tuple[TaskName, ...] = ()
    upstream: bool = False
    downstream: bool = False

    only_failed: bool = False
    only_running: bool = False
    states: tuple[State, ...] = ()
    from_failed: bool = False

    past: bool = False
    future: bool = False
    tz: str | None = None  # an IANA name, or an offset as +09:00

    dag_regex: bool = False
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    in_pool: str | None = None
    exclude_dags: tuple[str, ...] = ()  # ids or globs
    recursive: bool = False
    failed_since: timedelta | None = None
    failed_between: Span | None = None

    reset_dagruns: bool = False
    rerun_failed_tasks: bool = False
    ignore_dependencies: bool = False
    ignore_first_depends_on_past: bool = False
    mark_success: bool = False
    run_backwards: bool = False
    conf: str | None = field(default=None, repr=False)  # a JSON object; its values may be secret
    pool: str | None = None

    max_active: int | None = None
    trial: bool = False

    env: str | None = None
    reason: str | None = None
    dry_run: bool = False
    original_version: bool = False

    mark_as: State | None = None  # mark
    try_number: int | None = None  # logs
    topic: Verb | None = None  # help

    # How it was typed. Not part of what was asked, so not compared.
    link_base: str | None = field(default=None, compare=False)  # a pasted link, up to Airflow's own path
    remarks: tuple[str, ...] = field(default=(), compare=False)  # for the card: "Ignored -y: …"

    @property
    def names_one_dag(self) -> bool:
        return self.dag is not None and not self.dag_regex and set("*?[").isdisjoint(self.dag)

    @property
    def is_by_failure_time(self) -> bool:
        return self.failed_since is not None or self.failed_between is not None


@dataclass(frozen=True)
class Offer:
    """A next command, shown as a button."""

    label: str
    request: Request


class Refusal(Exception):
    """The bot will not do this. The message is plain text that gives the cause and the next step."""

    def __init__(self, message: str, *offers: Offer) -> None:
        super().__init__(message)
        self.message = message
        self.offers = offers
