"""The notices that sum up what a plan's tasks mean: what is overwritten, also runs, or will not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bot.model.dag import ACTIVE, LinkKind, State, label
from bot.model.names import counted, some
from bot.model.plan import Concern, Effect, Fate, Notice, PlannedTask, Step
from bot.model.request import Offer, Request, Verb
from bot.planning.obstacles import about_dag
from bot.planning.select import names_tasks
from bot.planning.subject import Draft

_ROLES = {
    "new": "new in the DAG since that run",
    "never ran": "has no state",
    "after the mark": "Airflow clears it with the mark",
}


def of_tasks(request: Request, steps: Sequence[Step]) -> Iterator[Notice]:
    is_one_dag = len({step.dag_id for step in steps}) == 1
    tasks = [(step.dag_id, task) for step in steps for run in step.runs for task in run.tasks]

    def named(test: Callable[[PlannedTask], object], why: Callable[[PlannedTask], str | None]) -> list[str]:
        found = ((dag_id, task, why(task)) for dag_id, task in tasks if test(task))
        return [
            f"{'' if is_one_dag else f'{dag_id}.'}{label(task.key)}{f' ({reason})' if reason else ''}"
            for dag_id, task, reason in found
        ]

    def is_written(task: PlannedTask) -> bool:
        return task.is_cleared or task.effect is Effect.MARK

    if names := named(lambda t: t.state in ACTIVE and is_written(t), lambda t: t.state and t.state.words):
        yield Notice(Concern.INTERRUPTS, f"Interrupts {counted(len(names), 'task')} at work: {some(names)}.")
    if names := named(
        lambda t: t.state is State.SUCCESS and is_written(t) and t.try_number, lambda t: t.role
    ):
        text = f"Overwrites {counted(len(names), 'success', 'successes')}: {some(names)}."
        yield Notice(Concern.OVERWRITES, text, _only_the_failed(request, tasks))
    if names := named(
        lambda t: t.effect is Effect.ALSO_RUNS and t.may_run, lambda t: _ROLES.get(t.role or "", t.role)
    ):
        yield Notice(Concern.ALSO_RUNS, f"Will also run {counted(len(names), 'task')}: {some(names)}.")
    if names := named(lambda t: t.fate is Fate.BLOCKED, lambda t: t.cause):
        text = f"Will not start because of what comes before: {some(names)}."
        yield Notice(Concern.WILL_NOT_START, text, _with_upstream(request))
    if names := named(lambda t: t.fate is Fate.SKIPPED, lambda t: t.cause):
        yield Notice(Concern.WILL_NOT_START, f"Will be skipped: {some(names)}.", _with_upstream(request))
    if names := named(lambda t: t.fate is Fate.MAYBE, lambda t: t.cause):
        yield Notice(Concern.UNKNOWN, f"May or may not run: {some(names)}.")


def _only_the_failed(request: Request, tasks: Sequence[tuple[str, PlannedTask]]) -> tuple[Offer, ...]:
    asked = {task.state for _, task in tasks if task.effect is Effect.RERUN}
    if request.verb is Verb.CLEAR and {State.FAILED, State.SUCCESS} <= asked:
        return (Offer("Only the failed", replace(request, only_failed=True, from_failed=False, states=())),)
    return ()


def _with_upstream(request: Request) -> tuple[Offer, ...]:
    if request.verb is Verb.CLEAR and names_tasks(request) and not request.upstream:
        return (Offer("Include what comes before", replace(request, upstream=True)),)
    return ()


def say_what_starts_elsewhere(draft: Draft) -> None:
    subject = draft.subject
    tasks = [task for step in draft.steps for run in step.runs for task in run.tasks if task.may_run]
    may_leave_stale = not subject.request.recursive and any(task.state is State.SUCCESS for task in tasks)
    fed = []
    for link in subject.links:
        runs = [task for task in tasks if task.task_id == link.task_id]
        source, target = link.task_id, link.target
        if link.kind is LinkKind.ASSET and runs:
            text = f"Starts new runs of {target}: {source} updates an asset that schedules it."
            draft.say(Concern.STARTS_ELSEWHERE, f"{text} Its old runs stay as they are.")
        elif link.kind is LinkKind.TRIGGER and runs:
            text = f"{source} triggers {target}, whose tasks are not on this card."
            if any(task.try_number for task in runs):
                text += " It has triggered before, so it may start nothing, fail, or redo that whole run."
            look = Offer(f"Look at {target}", replace(about_dag(subject, Verb.STATUS), dag=target))
            draft.say(Concern.STARTS_ELSEWHERE, text, look)
        elif link.kind in {LinkKind.MARKER, LinkKind.FEEDS} and may_leave_stale:
            fed.append(target)
    known = {link.task_id for link in subject.links}
    markers = [name for name, task in subject.graph.tasks.items() if "ExternalTaskMarker" in task.operator]
    fed += [f"the DAG that {name} points at" for name in markers if may_leave_stale and name not in known]
    if fed:
        too = [Offer("Rerun what it feeds too", replace(subject.request, recursive=True))]
        text = f"{subject.dag.dag_id} feeds {{}}, which this plan leaves as it is."
        draft.say(Concern.LEFT_OUT, text, *too * (subject.request.verb is Verb.CLEAR), about=fed)
    triggers = {name for name, task in subject.graph.tasks.items() if "TriggerDagRun" in task.operator}
    if unknown := sorted((triggers - known).intersection(task.task_id for task in tasks)):
        draft.say(
            Concern.STARTS_ELSEWHERE,
            "{} triggers another DAG, whose tasks are not on this card.",
            about=unknown,
        )
