"""A plan's tasks as rows: each with where it is, and what is and will be true of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.model.case import OPEN, Ending, Progress, StepState
from bot.model.dag import State, label
from bot.model.plan import Effect, Fate, Plan, PlannedRun, PlannedTask
from bot.model.request import Verb
from bot.wording.parts import dotted

_STAGES = {StepState.WAITING: "waiting", StepState.SENDING: "in progress", StepState.SENT: "in progress"}
_FATES = {Fate.MAYBE: "may not run", Fate.SKIPPED: "will be skipped", Fate.BLOCKED: "⛔ stays blocked"}


@dataclass(frozen=True, slots=True)
class Row:
    task: PlannedTask
    state: str  # "failed", or "failed → success" once it has ended
    flag: str  # whatever is not simply "it runs"
    try_number: int

    @property
    def name(self) -> str:
        return label(self.task.key)

    @property
    def note(self) -> str:
        return self.noting(self.try_number, self.try_number)

    def noting(self, first_try: int, last_try: int) -> str:
        """A first try goes without saying."""
        tries = f"try {last_try}" if first_try == last_try else f"try {first_try}–{last_try}"
        return dotted(f"{self.state}, {tries}" if last_try > 1 else self.state, self.flag)


@dataclass(frozen=True)
class RunRows:
    dag_id: str
    run: PlannedRun
    action: str  # "create" or "redo" in a backfill, or how far it has got
    rows: tuple[Row, ...]


def runs_of(plan: Plan, progress: Sequence[Progress] = ()) -> Iterator[RunRows]:
    is_under_way = any(each.state in OPEN for each in progress)
    for number, step in enumerate(plan.steps):
        now = progress[number] if progress else None
        # By date, since a created run has no id in the plan.
        ended = {(each.date, each.task_id, each.map_index): each for each in now.endings} if now else {}
        for run in step.runs:
            rows = tuple(_row(task, now, ended.get((run.date, *task.key))) for task in run.tasks)
            action = _STAGES.get(now.state, "ended") if now and is_under_way else _action(plan, run)
            yield RunRows(step.dag_id, run, action, rows)


def _action(plan: Plan, run: PlannedRun) -> str:
    if run.run_id is None:
        return "create"
    if plan.request.verb is Verb.BACKFILL:
        return "redo"
    return "" if run.is_dated else "by run-after time"


def _row(task: PlannedTask, progress: Progress | None, ending: Ending | None) -> Row:
    before = task.state.words if task.state else ""
    if progress is None:
        return Row(task, before, _flag(task), task.try_number)
    if ending is None:
        if progress.state in OPEN or task.effect is Effect.PLACEHOLDER:
            return Row(task, "", _flag(task), 0)
        is_plain = progress.state in {StepState.SUCCEEDED, StepState.FAILED}
        return Row(task, "not run" if is_plain else progress.state.value, "", 0)
    if ending.state is task.state:
        change = f"{before} again" if ending.has_run else f"still {before}"
    else:
        change = f"{before} → {ending.state.words}" if before else ending.state.words
    is_marked = ending.state is State.SUCCESS and not ending.has_run and not task.becomes
    return Row(task, change, "marked, not run" if is_marked else "", 0)


def _flag(task: PlannedTask) -> str:
    if task.becomes:
        verb = "left out, set to" if task.effect is Effect.PLACEHOLDER else "becomes"
        return f"{verb} {task.becomes.words}"
    if task.fate in _FATES:
        return f"{_FATES[task.fate]}: {task.cause}" if task.cause else _FATES[task.fate]
    if task.effect is Effect.ALSO_RUNS:
        return f"also runs ({task.role})" if task.role else "also runs"
    return ""
