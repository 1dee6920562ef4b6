"""The notices that sum up what a plan's tasks mean: what is overwritten, also runs, or will not."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial

from bot.model.dag import ACTIVE, FAILED, LinkKind, State, label
from bot.model.names import counted, some
from bot.model.plan import Concern, Effect, Fate, Notice, PlannedTask, Step
from bot.model.request import Offer, Request, Verb
from bot.planning.obstacles import about_dag
from bot.planning.select import names_tasks, states_of
from bot.planning.subject import Draft

_ROLES = {
    "new": "new in the DAG since that run",
    "never ran": "has no state",
    "after the mark": "Airflow clears it with the mark",
}
_FATES = {  # with the states that lead to each
    Fate.BLOCKED: (Concern.WILL_NOT_START, "Will not start", FAILED),
    Fate.SKIPPED: (Concern.WILL_NOT_START, "Will be skipped", frozenset({State.SKIPPED})),
    Fate.MAYBE: (Concern.UNKNOWN, "May or may not run", frozenset[State]()),
}


def of_tasks(request: Request, steps: Sequence[Step], drafts: Sequence[Draft]) -> Iterator[Notice]:
    blockers = {state for draft in drafts for state in draft.blockers}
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
    for fate, start in ((Fate.RUNS, "Will"), (Fate.MAYBE, "May")):
        if names := named(partial(_is_unasked, fate), lambda t: _ROLES.get(t.role or "", t.role)):
            yield Notice(Concern.ALSO_RUNS, f"{start} also run {counted(len(names), 'task')}: {some(names)}.")
    for fate, (concern, start, leading) in _FATES.items():
        if causes := {task.cause for _, task in tasks if task.fate is fate}:
            [shared] = causes if len(causes) == 1 else [None]
            names = named(partial(_has_fate, fate), (lambda t: None) if shared else lambda t: t.cause)
            text = f"{start}{f' because {shared}' if shared else ''}: {some(names)}."
            yield Notice(concern, text, _with_blockers(request, tasks, blockers & leading))


def _has_fate(fate: Fate, task: PlannedTask) -> bool:
    return task.fate is fate


def _is_unasked(fate: Fate, task: PlannedTask) -> bool:
    return task.fate is fate and task.effect is Effect.ALSO_RUNS


def _only_the_failed(request: Request, tasks: Sequence[tuple[str, PlannedTask]]) -> tuple[Offer, ...]:
    asked = {task.state for _, task in tasks if task.effect is Effect.RERUN}
    if request.verb is Verb.CLEAR and {State.FAILED, State.SUCCESS} <= asked:
        return (Offer("Only the failed", replace(request, only_failed=True, from_failed=False, states=())),)
    return ()


def _with_blockers(
    request: Request, tasks: Sequence[tuple[str, PlannedTask]], blockers: Set[State]
) -> tuple[Offer, ...]:
    """The same request with the tasks in its way, and without the successes where that is possible."""
    if request.verb is not Verb.CLEAR or not blockers:
        return ()
    wider = replace(request, upstream=request.upstream or names_tasks(request))
    asked = states_of(request) or {
        task.state or State.NONE for _, task in tasks if task.effect is Effect.RERUN
    }
    if not request.from_failed and (states_of(request) or State.SUCCESS not in asked):
        states = {*asked, *blockers}
        wider = replace(wider, only_running=False, only_failed=states <= FAILED)
        wider = replace(wider, states=() if wider.only_failed else tuple(sorted(states)))
    return (Offer("Include what comes before", wider),) if wider != request else ()


def say_what_starts_elsewhere(draft: Draft) -> None:
    subject = draft.subject
    tasks = [task for task in draft.tasks() if task.may_run]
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
    markers = [name for name, task in subject.graph.tasks.items() if task.is_marker]
    fed += [f"the DAG that {name} points at" for name in markers if may_leave_stale and name not in known]
    if fed:
        too = [Offer("Rerun what it feeds too", replace(subject.request, recursive=True))]
        text = f"{subject.dag.dag_id} feeds {{}}, which this plan leaves as [it is|they are]."
        draft.say(Concern.LEFT_OUT, text, *too * (subject.request.verb is Verb.CLEAR), about=fed)
    triggers = {name for name, task in subject.graph.tasks.items() if "TriggerDagRun" in task.operator}
    if unknown := sorted((triggers - known).intersection(task.task_id for task in tasks)):
        text = "{} [triggers another DAG|trigger other DAGs], whose tasks are not on this card."
        draft.say(Concern.STARTS_ELSEWHERE, text, about=unknown)
