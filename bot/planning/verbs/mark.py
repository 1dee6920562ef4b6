"""Setting the states of tasks in runs that exist."""

from dataclasses import replace

from bot.model.dag import FAILED, Key, State, label
from bot.model.names import some
from bot.model.plan import Concern, Kind, Step
from bot.model.request import Offer, Refusal, TaskName
from bot.planning.obstacles import can_restart, needs_companion, obstacle_at
from bot.planning.scheduler.effects import of_mark
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection, names_tasks
from bot.planning.subject import Draft
from bot.planning.verbs.clear import refuse_what_must_not_run, without_running


def plan_mark(draft: Draft, selection: Selection, view: RunView) -> None:
    subject, state = draft.subject, draft.subject.request.mark_as
    assert state is not None
    if state is State.SKIPPED and not subject.abilities.marks_skipped:
        raise Refusal(
            f"Airflow {subject.abilities.version} cannot mark a task skipped. Mark it success instead."
        )
    mark(draft, selection, view, selection.keys(view, subject.failed_within), state)


def mark(draft: Draft, selection: Selection, view: RunView, asked: set[Key], state: State) -> bool:
    """Add the step that marks these. False if none needs it."""
    subject, run = draft.subject, view.run
    if absent := {key for key in asked if view.get(key) is None}:
        text = "Left out {}: the run has no such [task|tasks] yet, so there is nothing to mark."
        draft.say(Concern.LEFT_OUT, text, about=map(label, sorted(absent)))
    keys = without_running(draft, view, {key for key in asked - absent if view.state(key) is not state})
    if state is State.FAILED:
        keys = _without_setups(draft, view, keys)
    if not keys or (not needs_companion(subject, view) and not can_restart(draft, view)):
        return False
    planned = of_mark(view, dict.fromkeys(keys, state), obstacle_at(draft, run.date))
    if needs_companion(subject, view) and any(task.becomes is None for task in planned.tasks):
        text = (
            "Left out {}: the mark would clear the tasks after it, and Airflow 2 never restarts a run "
            "that its CLI backfilled. Mark those too, with --downstream."
        )
        draft.say(Concern.LEFT_OUT, text, about=[draft.date(run.date)])
        return False
    refuse_what_must_not_run(draft, selection, planned)
    cleared = _cleared_on_the_way(view, keys, state)
    _refuse_other_dags(draft, cleared, state)
    _say_what_may_start_early(draft, view, keys, cleared)
    if needs_companion(subject, view):
        text = "On {}, the run keeps its own state: Airflow 2 never updates one that its CLI backfilled."
        draft.say(Concern.NOTE, text, about=[draft.date(run.date)])
    elif subject.dag.is_paused:
        draft.say(Concern.NOTE, f"A run's own state follows once {run.dag_id} is unpaused.")
    draft.add(Step(Kind.MARK, run.dag_id, (planned,)))
    return True


def _cleared_on_the_way(view: RunView, keys: set[Key], state: State) -> set[str]:
    """Other marks go downstream first, so only a setup is still failed when a mark reaches for it."""
    graph = view.graph
    reached = graph.cleared_by_marking({task for task, _ in keys})
    failed = (row for row in view if row.state in FAILED and row.task_id in reached)
    return {
        row.task_id
        for row in failed
        if state is State.FAILED or row.key not in keys or row.task_id in graph.setups
    }


def _refuse_other_dags(draft: Draft, cleared: set[str], state: State) -> None:
    subject, request = draft.subject, draft.subject.request
    markers = sorted(name for name in cleared if subject.graph.tasks[name].is_marker)
    if markers and subject.abilities.marks_follow_markers:
        too = replace(request, tasks=(*request.tasks, *map(TaskName, markers)))
        helps = state is not State.FAILED and names_tasks(request) and set(too.tasks) != set(request.tasks)
        raise Refusal(
            f"With this mark, Airflow {subject.abilities.version} would clear {some(markers)} and rerun the "
            "failed tasks that it points at in another DAG. Mark it success first.",
            *[Offer(f"Mark {some(markers, 1)} too", too)] * helps,
        )


def _say_what_may_start_early(draft: Draft, view: RunView, keys: set[Key], cleared: set[str]) -> None:
    """The first mark that clears anything reopens the run."""
    if cleared and len(keys) > 1 and not draft.subject.abilities.marks_in_bulk:
        setups = cleared & view.graph.setups
        if early := [key for key in keys if view.state(key) is State.NONE or key[0] in setups]:
            text = "This Airflow takes marks one by one, so {} may start before [its|their] own mark arrives."
            draft.say(Concern.UNKNOWN, text, about=map(label, sorted(early)))


def _without_setups(draft: Draft, view: RunView, keys: set[Key]) -> set[Key]:
    """Marks of failure go upstream first, and each clears the failed setups of its task, which then run."""
    graph, tasks = view.graph, {task for task, _ in keys}
    undone = {
        setup
        for setup in tasks & graph.setups
        if setup
        in graph.cleared_by_marking([each for each in tasks if graph.place[each] > graph.place[setup]])
    }
    if undone:
        text = "Left out {}: Airflow would clear [it|them] again on marking the other tasks."
        draft.say(Concern.LEFT_OUT, text, about=sorted(undone))
    return {key for key in keys if key[0] not in undone}
