"""A case: a plan with everything that has happened to it. Cards and the audit trail are drawn from it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from bot.model.dag import State
from bot.model.plan import Plan


@dataclass(frozen=True)
class Person:
    id: str
    name: str  # for Airflow's notes and the audit trail
    groups: frozenset[str] = frozenset()  # of the user groups that the rules name, theirs
    is_member: bool = True  # false for guests, bots, outsiders and closed accounts


@dataclass(frozen=True)
class Place:
    channel: str
    thread: str | None = None  # where the command was typed, if in a thread


class PlanState(StrEnum):
    SHOWN = "shown"  # an empty plan or a dry run: nothing to decide
    PROPOSED = "proposed"
    APPROVED = "approved"
    HELD = "held"
    STOPPING = "stopping"  # sends nothing new, and watches what was sent
    FINISHED = "finished"
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


UNDER_WAY = frozenset({PlanState.APPROVED, PlanState.HELD, PlanState.STOPPING})


class StepState(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STUCK = "stuck"  # sent, but it cannot go on, and the bot has stopped watching
    LEFT_ALONE = "left alone"
    UNKNOWN = "unknown"


IN_FLIGHT = frozenset({StepState.SENDING, StepState.SENT})
OPEN = IN_FLIGHT | {StepState.WAITING}


@dataclass(frozen=True, slots=True)
class Ending:
    """How one task instance ended."""

    run_id: str
    date: datetime
    task_id: str
    map_index: int
    state: State
    try_number: int
    has_run: bool  # since the write; false for a mark, a skip or a blocked task
    is_listed: bool = True  # false for a surprise: it ran, and the card did not say so


@dataclass(frozen=True)
class Progress:
    """Where one step stands."""

    state: StepState = StepState.WAITING
    cause: str | None = None  # why it waits, is stalled, failed, was left alone or is unknown
    tasks_ended: int = 0  # of its planned tasks
    endings: tuple[Ending, ...] = ()  # once it has ended; placeholders are not listed
    error: str | None = None  # the exception line of its first failed task. Log text: show it privately
    started: datetime | None = None
    ended: datetime | None = None


class Happening(StrEnum):
    ASKED = "asked"
    APPROVED = "approved"  # one person's approval
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    WROTE = "wrote"
    STALLED = "stalled"
    HELD = "held"
    RESUMED = "resumed"
    STOPPED = "stopped"
    ENDED = "ended"
    FROZE = "froze"
    THAWED = "thawed"


# These get a reply in the card's thread, since an edit notifies nobody.
ANNOUNCED = frozenset({Happening.STALLED, Happening.HELD, Happening.ENDED})


@dataclass(frozen=True)
class Event:
    """One line of the audit trail."""

    id: int
    at: datetime
    happening: Happening
    plan_id: str | None = None
    person: Person | None = None
    detail: str = ""  # plain text


@dataclass(frozen=True)
class Case:
    id: str
    plan: Plan
    state: PlanState
    requester: Person
    place: Place
    asked: datetime
    version: int  # rises with every change that a card could show
    card: str | None = None  # the message's id
    approvers: tuple[Person, ...] = ()
    approved: datetime | None = None
    ended: datetime | None = None
    why: str | None = None  # it was held, stopped or cancelled: "Stopped by …"
    progress: tuple[Progress, ...] = ()  # one for each step, from approval on
