"""What is committed before each write of a step, so that any process can carry on after a crash."""

from dataclasses import dataclass
from datetime import datetime

from bot.model.dag import State


@dataclass(frozen=True, slots=True)
class Seen:
    """A task instance just before the first write."""

    task_id: str
    map_index: int
    state: State
    try_number: int
    max_tries: int
    id: str | None


@dataclass(frozen=True)
class Evidence:
    tasks: tuple[Seen, ...] = ()
    run_started: datetime | None = None
    run_was_active: bool = False
    notes_tasks: bool = False  # the note goes on the tasks, since no person has left one there
    last_backfill: int = 0  # any with a higher id came after


@dataclass(frozen=True)
class Journal:
    evidence: Evidence = Evidence()
    done: int = 0  # how many of the step's writes are known to have happened
    sender: str | None = None  # the process that is sending the next one
    over_by: datetime | None = None  # from then on, that request can no longer be in flight
    tries: int = 0  # of the next write
    trouble: str | None = None  # why the step was given up; only what undoes its pause is still sent
