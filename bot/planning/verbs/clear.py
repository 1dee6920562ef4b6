"""Rerunning tasks of runs that exist."""

from collections.abc import Collection
from dataclasses import replace

from bot.model.dag import ACTIVE, FAILED, Key, State, label
from bot.model.names import some
from bot.model.plan import Concern, Effect, Kind, PlannedRun, Step
from bot.model.request import Offer, Refusal, Request, TaskName, Verb
from bot.model.when import RunId
from bot.planning.obstacles import about_dag, can_restart, needs_companion, obstacle_at
from bot.planning.scheduler.effects import no_obstacle, of_clear, swept_along, with_removed_indexes
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection, in_order, names_tasks, spread, states_of
from bot.planning.subject import Draft, Subject

_ADDED_BACK = {
    "setup": "run it as a setup",
    "teardown": "run it as a teardown",
    "after the mark": "clear it with the mark",
}


def plan_clear(draft: Draft, selection: Selection, view: RunView) -> None:
    request = draft.subject.request
    rerun(draft, selection, view, selection.keys(view, draft.subject.failed_within))
    gone = [row.task_id for row in view if row.task_id not in view.graph.tasks and row.state in FAILED]
    if gone and not names_tasks(request):
        text = "Left out {}: [it is|they are] no longer in the DAG, and cannot run."
        draft.say(Concern.LEFT_OUT, text, about=gone)
    if (request.upstream or request.downstream) and request.only_failed and not names_tasks(request):
        wider = replace(request, upstream=False, downstream=False, only_failed=False, from_failed=True)
        text = "-u and -d add nothing to --only-failed. To rerun what follows a failure, use --from-failed."
        draft.say(Concern.NOTE, text, Offer("Rerun from the failed", wider))


def plan_retry(draft: Draft, selection: Selection, view: RunView) -> None:
    """What an earlier plan ran in this run and has failed, with what follows it in that plan."""
    earlier = draft.subject.redo[view.run.run_id]

    def was_planned(key: Key) -> bool:
        return key in earlier or (key[0], -1) in earlier

    failed = {row.key for row in view if row.state in FAILED and row.task_id in view.graph.tasks}
    if not view.is_active:  # a backfill that crashed leaves tasks without a state
        failed |= {
            key
            for key in earlier
            if key[0] in view.graph.tasks and key in view.keys(key[0]) and view.state(key) is State.NONE
        }
    failed = set(filter(was_planned, failed))
    rerun(draft, selection, view, failed.union(filter(was_planned, spread(view, failed))))


def rerun(draft: Draft, selection: Selection, view: RunView, asked: set[Key]) -> bool:
    """Add the step that reruns these, as far as it is safe. False if nothing is left of it."""
    subject, run = draft.subject, view.run
    if guarded := {key for key in asked if (run.run_id, key) in subject.guarded}:
        text = "Left out {}: the DAG's rule protects [it|them] from running again."
        draft.say(Concern.LEFT_OUT, text, about=map(label, sorted(guarded)))
    asked = without_running(draft, view, asked - guarded)
    if subject.abilities.clears_follow_markers:
        asked = _without_markers(draft, view, asked)
    if view.is_active and all(view.state(key) is State.NONE for key in asked):
        return False
    if not asked or not can_restart(draft, view):
        return False
    by_companion = needs_companion(subject, view)
    obstacle = no_obstacle if by_companion else obstacle_at(draft, run.date)
    planned = of_clear(view, asked, obstacle, by_companion=by_companion)
    planned = with_removed_indexes(view, planned, subject.abilities)
    if by_companion and subject.graph.depends_on_past:
        text = "Ignores depends_on_past on {}, as Airflow 2's backfill always does."
        draft.say(Concern.NOTE, text, about=[draft.date(run.date)])
    if busy := [task for task in planned.tasks if task.state in ACTIVE and task.key not in asked]:
        text = f"Left out {{}}: Airflow would also clear {label(busy[0].key)}, which is at work."
        draft.say(Concern.LEFT_OUT, text, about=[draft.date(run.date)])
        return False
    refuse_what_must_not_run(draft, selection, planned)
    _refuse_inexact(subject, view, planned)
    _say_what_stays_blocked(draft, selection, view, planned)
    draft.blockers |= _blockers(selection, view, planned)
    draft.add(Step(Kind.COMPANION if by_companion else Kind.CLEAR, run.dag_id, (planned,)))
    return True


def _without_markers(draft: Draft, view: RunView, keys: set[Key]) -> set[Key]:
    if markers := {key for key in keys if view.graph.tasks[key[0]].is_marker}:
        text = "Left out {}: with [it|them], this Airflow would also clear tasks in another DAG."
        draft.say(Concern.LEFT_OUT, text, about=map(label, sorted(markers)))
    return keys - markers


def without_running(draft: Draft, view: RunView, keys: set[Key]) -> set[Key]:
    request = draft.subject.request
    named = states_of(request) or frozenset()
    busy = {key for key in keys if view.state(key) in ACTIVE - named}
    if busy:
        text = "Left out {}: still at work. To interrupt [it|them], use --only-running or --state."
        draft.say(Concern.LEFT_OUT, text, about=map(label, sorted(busy)))
    return keys - busy


def refuse_what_must_not_run(draft: Draft, selection: Selection, planned: PlannedRun) -> None:
    subject, when = draft.subject, draft.date(planned.date)
    for task in planned.tasks:
        name, is_moved = label(task.key), task.becomes is not None
        if (planned.run_id, task.key) in subject.guarded:
            raise Refusal(
                f"This would {'change' if is_moved else 'run'} {name} of {when}, which the rule for "
                f"{subject.dag.dag_id} protects from running again. Choose tasks that do not lead to it."
            )
        if selection.excludes(task.key):
            why = _ADDED_BACK.get(task.role or "", "run it once the run is reopened")
            others = tuple(
                each for each in subject.request.exclude if task.task_id not in subject.graph.named(each.name)
            )
            raise Refusal(
                f"{name} cannot be excluded on {when}: Airflow would {why}.",
                Offer(f"Include {task.task_id}", replace(subject.request, exclude=others)),
            )


def _refuse_inexact(subject: Subject, view: RunView, planned: PlannedRun) -> None:
    request, version = subject.request, subject.abilities.version
    cleared = {task.key for task in planned.tasks if task.is_cleared}
    if not subject.abilities.clears_running and any(view.state(key) in ACTIVE for key in cleared):
        mark = replace(about_dag(subject, Verb.MARK), when=(RunId(view.run.run_id),), mark_as=State.FAILED)
        busy = sorted({key[0] for key in cleared if view.state(key) in ACTIVE})
        mark = replace(mark, tasks=tuple(map(TaskName, busy)), states=tuple(sorted(states_of(request) or ())))
        raise Refusal(
            f"Airflow {version} does not restart a task that is cleared while it is at work. "
            "Mark it failed, then rerun it.",
            Offer("Mark it failed", mark),
        )
    if others := swept_along(view, cleared, subject.abilities):
        names = sorted({task for task, _ in others})
        raise Refusal(
            f"Airflow {version} can clear only all of a mapped task's indexes, or all its failed ones. "
            f"This would also rerun {some(map(label, in_order(view.graph, others)))}.",
            *_wider(request, names, {task for task, _ in cleared}),
        )


def _wider(request: Request, mapped: list[str], cleared: Collection[str]) -> list[Offer]:
    whole = replace(request, tasks=tuple(map(TaskName, sorted(cleared))), task_regex=None, exclude=())
    whole = replace(whole, upstream=False, downstream=False, only_failed=False, from_failed=False, states=())
    offers = [Offer(f"Rerun all of {some(mapped, 1)}", whole)]
    if request.verb is Verb.CLEAR and any(name.index is not None for name in request.tasks):
        offers.insert(0, Offer("Rerun every failed index", replace(whole, only_failed=True)))
    return offers


def _blockers(selection: Selection, view: RunView, planned: PlannedRun) -> set[State]:
    idle = [task.key for task in planned.tasks if task.effect is Effect.RERUN and not task.may_run]
    before = spread(view, idle, upwards=True).difference(task.key for task in planned.tasks) if idle else ()
    return {view.state(key) for key in before if not selection.excludes(key)} - {State.SUCCESS}


def _say_what_stays_blocked(draft: Draft, selection: Selection, view: RunView, planned: PlannedRun) -> None:
    listed = {task.key for task in planned.tasks}
    if all(row.key in listed for row in view if row.state is State.UPSTREAM_FAILED):
        return
    after = spread(view, [task.key for task in planned.tasks if task.may_run]) - listed
    blocked = [key for key in after if view.state(key) is State.UPSTREAM_FAILED]
    request, offers = draft.subject.request, []
    if request.verb is Verb.CLEAR and not any(map(selection.excludes, blocked)):
        states = request.states and tuple(dict.fromkeys([*request.states, State.UPSTREAM_FAILED]))
        wider = replace(request, downstream=names_tasks(request), states=states)
        offers = [Offer("Include them", wider)] if wider != request else []
    if blocked:
        text = "[Stays|Stay] blocked, as [it is|they are] not selected: {}."
        draft.say(Concern.STAYS_BLOCKED, text, *offers, about=map(label, in_order(view.graph, blocked)))
