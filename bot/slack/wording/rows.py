"""A plan's tasks as rows: each with where it is, and what is and will be true of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.model.case import Progress, StepState
from bot.model.dag import State, label
from bot.model.plan import Effect, Fate, Plan, PlannedRun, PlannedTask
from bot.model.request import Verb
from bot.slack.wording.parts import dotted

_FATES = {Fate.MAYBE: "may not run", Fate.SKIPPED: "will be skipped", Fate.BLOCKED: "⚠ stays blocked"}


@dataclass(frozen=True, slots=True)
class Row:
    task: PlannedTask
    state: str  # "failed", or "failed → success" once it has ended
    flag: str  # whatever is not simply "it runs"

    @property
    def name(self) -> str:
        return label(self.task.key)

    @property
    def note(self) -> str:
        return self.noting(self.task.try_number, self.task.try_number)

    def noting(self, first_try: int, last_try: int) -> str:
        """A first try goes without saying."""
        tries = f"try {last_try}" if first_try == last_try else f"try {first_try}–{last_try}"
        has_tries = last_try > 1 and "→" not in self.state
        return dotted(f"{self.state}, {tries}" if has_tries else self.state, self.flag)


@dataclass(frozen=True)
class RunRows:
    dag_id: str
    run: PlannedRun
    action: str  # "create" or "redo" in a backfill
    rows: tuple[Row, ...]


def runs_of(plan: Plan, progress: Sequence[Progress] = ()) -> Iterator[RunRows]:
    for number, step in enumerate(plan.steps):
        now = progress[number] if progress else None
        # A created run has no id in the plan, and runs of one step never share a date.
        ended = {(e.date, e.task_id, e.map_index): e.state for e in now.endings} if now else {}
        for run in step.runs:
            if len(step.runs) == 1:
                ended = {(run.date, *key[1:]): state for key, state in ended.items()}
            rows = tuple(_row(task, now, ended.get((run.date, *task.key))) for task in run.tasks)
            yield RunRows(step.dag_id, run, _action(plan, run), rows)


def _action(plan: Plan, run: PlannedRun) -> str:
    if run.run_id is None:
        return "create"
    if plan.request.verb is Verb.BACKFILL:
        return "redo"
    return "" if run.is_dated else "by run-after time"


def _row(task: PlannedTask, progress: Progress | None, ending: State | None) -> Row:
    before = task.state.words if task.state else ""
    if ending:
        return Row(task, f"{before} → {ending.words}".lstrip(), "")
    if progress and progress.state in {StepState.LEFT_ALONE, StepState.UNKNOWN, StepState.STUCK}:
        return Row(task, f"was {before}" if before else "", progress.state.value)
    if progress and before:
        before = f"was {before}"
    return Row(task, before, flag(task))


def flag(task: PlannedTask) -> str:
    if task.becomes:
        verb = "left out, set to" if task.effect is Effect.PLACEHOLDER else "becomes"
        return f"{verb} {task.becomes.words}"
    if task.fate in _FATES:
        return f"{_FATES[task.fate]}: {task.cause}" if task.cause else _FATES[task.fate]
    if task.effect is Effect.ALSO_RUNS:
        return f"also runs ({task.role})" if task.role else "also runs"
    return ""
