"""Which steps of a plan under way may go next."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.model import limits
from bot.model.case import OPEN, Progress, StepState
from bot.model.dag import FAILED
from bot.model.plan import Plan


def ready(plan: Plan, progress: Sequence[Progress]) -> Iterator[int]:
    """The waiting steps whose predecessors have succeeded, in the plan's order."""
    for number, step in enumerate(plan.steps):
        if progress[number].state is StepState.WAITING and all(
            progress[each].state is StepState.SUCCEEDED for each in step.after
        ):
            yield number


def held_back(plan: Plan, progress: Sequence[Progress]) -> dict[int, str]:
    """The waiting steps that can never go, because a predecessor has ended otherwise; with the cause."""
    causes: dict[int, str] = {}
    for number, step in enumerate(plan.steps):
        for each in step.after if progress[number].state is StepState.WAITING else ():
            if each in causes:
                causes[number] = causes[each]
            elif progress[each].state not in {*OPEN, StepState.SUCCEEDED}:
                before = plan.steps[each]
                date = plan.zones[before.dag_id].date_of(before.runs[0].date)
                trial = "the trial run, " if plan.request.trial and each == 0 else ""
                causes[number] = f"It waited for {trial}{before.dag_id} of {date}, which did not succeed."
    return causes


def has_failed_in_a_row(progress: Sequence[Progress], since: datetime) -> bool:
    ended = [each for each in progress if each.endings and each.ended and each.ended > since]
    failures: list[bool] = []
    for step in sorted(ended, key=lambda each: each.ended or since)[-limits.FAILED_RUNS_IN_A_ROW :]:
        failed = {ending.run_id for ending in step.endings if ending.state in FAILED}
        runs = dict.fromkeys(ending.run_id for ending in step.endings)
        failures += (step.state is StepState.FAILED and run_id in failed for run_id in runs)
    last = failures[-limits.FAILED_RUNS_IN_A_ROW :]
    return len(last) == limits.FAILED_RUNS_IN_A_ROW and all(last)
