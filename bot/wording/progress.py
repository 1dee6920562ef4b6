"""How far a plan has got, and what it waits for."""

from collections import Counter
from datetime import datetime, timedelta

from bot.model.case import IN_FLIGHT, OPEN, Case, PlanState, StepState
from bot.model.names import counted
from bot.model.plan import Plan
from bot.wording.listing import grouped
from bot.wording.parts import Line, Name, Part, Small, Strong, Text, clip, dotted, first_of
from bot.wording.times import length

BAR = 12
_RUNS = {
    "running": IN_FLIGHT,
    "waiting": {StepState.WAITING},
    "succeeded": {StepState.SUCCEEDED},
    "failed": {StepState.FAILED},
    "stuck": {StepState.STUCK},
    "left alone": {StepState.LEFT_ALONE},
    "unknown": {StepState.UNKNOWN},
}


def progress(case: Case, now: datetime) -> list[Part]:
    total = done = 0
    runs: Counter[StepState] = Counter()
    for step, each in zip(case.plan.steps, case.progress, strict=True):
        count = step.task_count
        total += count
        done += min(each.tasks_ended, count) if each.state in OPEN else count
        runs[each.state] += len(step.runs)
    parts: list[Part] = []
    if total:
        filled = BAR * done // total
        left = _time_left(case, done / total, now)
        counts = {words: sum(runs[state] for state in states) for words, states in _RUNS.items()}
        tally = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        bar = f"{'▰' * filled}{'▱' * (BAR - filled)} "
        parts.append(Text((bar, Strong(f"{done:,} of {counted(total, 'task')}"))))
        facts = dotted(
            f"About {length(left)} left" if left else None, f"Runs: {tally}" if runs.total() > 1 else None
        )
        parts += [Small(facts)] if facts else []
    if waits := causes(case, OPEN):
        parts.append(Text((Strong("Waiting"),), first_of(waits, 4)))
    return parts


def _time_left(case: Case, share: float, now: datetime) -> timedelta | None:
    if case.state is not PlanState.APPROVED or case.approved is None or share == 1:
        return None
    spent, usual = now - case.approved, case.plan.usually_takes
    # The first few tasks say little about the rest, so the usual time counts for longer.
    if usual and usual > spent and share < 0.25:
        return usual - spent
    return spent * (1 - share) / share if share else None


def causes(case: Case, states: frozenset[StepState]) -> list[Line]:
    """One line for each cause that the steps in these states give."""
    pairs = zip(case.plan.steps, case.progress, strict=True)
    found = [(step, each.cause) for step, each in pairs if each.state in states and each.cause]
    lines: list[Line] = []
    for cause, alike in grouped(found, lambda pair: pair[1]).items():
        step = alike[0][0]
        first = place(case.plan, step.dag_id, step.runs[0].date if step.runs else None)
        others = sum(max(1, len(each.runs)) for each, _ in alike) - 1
        lines.append((*first, f" and {others:,} more" if others else "", f": {clip(cause, 300)}"))
    return lines


def place(plan: Plan, dag_id: str, date: datetime | None) -> Line:
    """A run by its date, with its DAG where that is not plain."""
    if date is None:
        return (Name(clip(dag_id, 60)),)
    day = plan.zones.get(dag_id, plan.zone).date_of(date)
    return (Name(clip(dag_id, 60)), f" {day}") if len(plan.zones) > 1 else (day,)
