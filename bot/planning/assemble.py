"""From the DAGs' drafts to one plan: the order of its steps, what each waits for, and its notices."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil
from statistics import median

from bot.model import limits
from bot.model.dag import Link, State
from bot.model.names import some
from bot.model.plan import Concern, Notice, Plan, Step
from bot.model.request import Refusal, Request
from bot.model.zone import Zone
from bot.planning.consequences import of_tasks, say_what_starts_elsewhere
from bot.planning.subject import Draft

RunKey = tuple[str, datetime]  # a DAG and a date
Inputs = Mapping[RunKey, Collection[RunKey]]


def assemble(
    request: Request,
    env: str,
    zone: Zone,
    drafts: Sequence[Draft],
    pace: int,
    notices: Sequence[Notice] = (),
    links: Sequence[Link] = (),
    inputs: Inputs | None = None,
) -> Plan:
    """With `links`, the drafts come upstream first."""
    steps = _ordered(request, drafts, inputs or {})
    runs = [run for step in steps for run in step.runs]
    refuse_past(limits.RUNS, len(runs), "runs")
    refuse_past(limits.TASK_INSTANCES, sum(len(run.tasks) for run in runs), "task instances")
    for draft in drafts:
        say_what_starts_elsewhere(draft)
    remarks = (Notice(Concern.NOTE, remark) for remark in request.remarks)
    said = [
        *of_tasks(request, steps, drafts),
        *notices,
        *_of_drafts(drafts),
        *remarks,
    ]
    worst_first = list(Concern)
    return Plan(
        request=request,
        env=env,
        zone=zone,
        zones={draft.subject.dag.dag_id: draft.subject.zone for draft in drafts},
        steps=steps,
        notices=tuple(sorted(dict.fromkeys(said), key=lambda notice: worst_first.index(notice.concern))),
        left=tuple(each for draft in drafts for each in draft.left),
        links=tuple(links),
        max_active=pace,
        usually_takes=_usual_time(drafts, pace, one_after_another=bool(links)),
    )


def _of_drafts(drafts: Sequence[Draft]) -> Iterator[Notice]:
    """Each once. One that holds for only some of the DAGs names them, unless its text does."""
    about: dict[Notice, list[str]] = {}
    for draft in drafts:
        for notice in draft.notices:
            about.setdefault(notice, []).append(draft.subject.dag.dag_id)
    for notice, dag_ids in about.items():
        is_clear = len(dag_ids) == len(drafts) or dag_ids[0] in re.findall(r"[\w.-]*\w", notice.text)
        yield notice if is_clear else replace(notice, text=f"In {some(dag_ids)}: {notice.text}")


def refuse_past(limit: int, count: int, things: str, *, is_so_far: bool = False) -> None:
    if count > limit:
        raise Refusal(
            f"That is {'at least ' * is_so_far}{count:,} {things}, and a plan holds at most {limit:,}. "
            "Narrow it with fewer dates, --task or --only-failed."
        )


def _ordered(request: Request, drafts: Sequence[Draft], inputs: Inputs) -> tuple[Step, ...]:
    steps = [step for draft in drafts for step in draft.steps]
    if not inputs and all(step.runs for step in steps):
        steps.sort(key=lambda step: step.runs[0].date, reverse=request.run_backwards)
    numbers: dict[RunKey, set[int]] = {}
    for number, step in enumerate(steps):
        for run in step.runs:
            numbers.setdefault((step.dag_id, run.date), set()).add(number)

    def feeding(key: RunKey) -> set[int]:
        """An input with nothing to do passes on what it would have waited for."""
        return {number for each in inputs.get(key, ()) for number in numbers.get(each) or feeding(each)}

    serial = {draft.subject.dag.dag_id for draft in drafts if draft.subject.graph.depends_on_past}
    latest: dict[str, int] = {}
    ordered = []
    for number, step in enumerate(steps):
        after = {each for run in step.runs for each in feeding((step.dag_id, run.date))}
        if step.dag_id in serial and step.dag_id in latest:
            after.add(latest[step.dag_id])
        if request.trial and number:
            after.add(0)
        latest[step.dag_id] = number
        ordered.append(replace(step, after=tuple(sorted(after))))
    return tuple(ordered)


def _usual_time(drafts: Sequence[Draft], pace: int, one_after_another: bool) -> timedelta | None:
    """From the DAGs' recent successful runs, whole, at the plan's pace."""
    times, work = [], timedelta()
    for draft in drafts:
        subject = draft.subject
        runs = sum(any(task.may_run for task in run.tasks) for step in draft.steps for run in step.runs)
        good = (run for run in subject.recent if run.state is State.SUCCESS)
        if runs and (took := [run.ended - run.started for run in good if run.ended and run.started]):
            usual = timedelta(seconds=median(each.total_seconds() for each in took))
            at_once = 1 if subject.graph.depends_on_past else min(pace, subject.dag.max_active_runs)
            times.append(usual * ceil(runs / max(1, at_once)))
            work += usual * runs
    if not times:
        return None
    return sum(times, timedelta()) if one_after_another else max(*times, work / pace)
