"""Everything that a write does to one run. The preview and the check before the write both use it."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace

from bot.model.abilities import Abilities
from bot.model.dag import FAILED, Key, State, Task
from bot.model.plan import Effect, Fate, PlannedRun, PlannedTask
from bot.planning.scheduler.forecast import Obstacle, Outlook, forecast
from bot.planning.scheduler.view import RunView
from bot.planning.select import in_order


def no_obstacle(task: Task) -> None:
    return None


def of_clear(
    view: RunView, asked: Collection[Key], obstacle: Obstacle = no_obstacle, *, by_companion: bool = False
) -> PlannedRun:
    graph, asked_ids = view.graph, {task for task, _ in asked}
    brought = graph.with_setups(asked_ids)
    # A mapped setup comes whole, even if only one of its indexes was asked for.
    whole = graph.with_setups(asked_ids - graph.setups - graph.teardowns) & (graph.setups | graph.teardowns)
    keys = {*asked, *(key for task in whole | (brought - asked_ids) for key in view.keys(task))}
    # Airflow 2's backfill runs only the tasks that it is given, and what is unfinished before them.
    among = brought | graph.above(brought) if by_companion else None
    outlooks = forecast(view, keys, {}, obstacle, among)
    tasks = (
        _planned(
            view,
            key,
            Effect.RERUN if key in asked else Effect.ALSO_RUNS,
            outlook,
            is_cleared=key in keys and view.state(key) is not State.NONE,
        )
        for key, outlook in outlooks.items()
        if key in keys or outlook.could_run
    )
    return PlannedRun(view.run.date, tuple(tasks), view.run.run_id, view.run.is_dated)


def swept_along(view: RunView, cleared: Set[Key], abilities: Abilities) -> set[Key]:
    """The other indexes that a clear of these would take, on an Airflow that cannot name one index."""
    if abilities.clears_one_index:
        return set()
    siblings = {key for task in {task for task, _ in cleared} for key in view.keys(task)}
    if all((view.state(key) in FAILED) == (key in cleared) for key in siblings):
        return set()
    return {key for key in siblings - cleared if view.state(key) is not State.NONE}


def with_removed_indexes(view: RunView, planned: PlannedRun, abilities: Abilities) -> PlannedRun:
    """A clear of a whole task wakes these too, and the scheduler may start one before removing it again."""
    cleared = [task for task in planned.tasks if task.is_cleared]
    if abilities.clears_one_index or all(task.state in FAILED for task in cleared):
        return planned
    tasks = {task.key: task for task in planned.tasks}
    outlook = Outlook(Fate.MAYBE, "this Airflow also clears removed indexes")
    for row in (row for name in {task.task_id for task in cleared} for row in view.of(name).values()):
        if row.state is State.REMOVED and row.key not in tasks:
            tasks[row.key] = replace(_planned(view, row.key, Effect.ALSO_RUNS, outlook), role="removed")
    return replace(planned, tasks=tuple(tasks[key] for key in in_order(view.graph, tasks)))


def of_mark(view: RunView, marks: Mapping[Key, State], obstacle: Obstacle = no_obstacle) -> PlannedRun:
    """Any mark also clears the failed tasks after the marked one, which Airflow's dry run hides."""
    graph = view.graph
    after = graph.cleared_by_marking({task for task, _ in marks})
    reopened = {row.key for row in view if row.task_id in after and row.state in FAILED} - marks.keys()
    outlooks = forecast(view, reopened, marks, obstacle)
    # One that only falls back to upstream_failed, where it was, is no news.
    changed = (
        key
        for key, each in outlooks.items()
        if each.could_run
        or (key in reopened and (view.state(key), each.fate) != (State.UPSTREAM_FAILED, Fate.BLOCKED))
    )
    tasks = (
        _planned(view, key, Effect.MARK, Outlook(Fate.MARKED), becomes=marks[key])
        if key in marks
        else _planned(view, key, Effect.ALSO_RUNS, outlooks[key])
        for key in in_order(graph, {*marks, *changed})
    )
    return PlannedRun(view.run.date, tuple(tasks), view.run.run_id, view.run.is_dated)


def of_new_run(
    view: RunView, marks: Mapping[str, State], marked: Collection[str], obstacle: Obstacle
) -> tuple[PlannedTask, ...]:
    """`view` has no rows. Of the `marks`, those in `marked` were asked for; the rest are placeholders."""
    outlooks = forecast(view, (), {(task, -1): state for task, state in marks.items()}, obstacle)
    return tuple(
        _planned(view, key, Effect.CREATE, outlooks[key])
        if task not in marks
        else _planned(
            view,
            key,
            Effect.MARK if task in marked else Effect.PLACEHOLDER,
            Outlook(Fate.MARKED),
            becomes=marks[task],
        )
        for task in view.graph.tasks
        for key in view.keys(task)
    )


def _planned(
    view: RunView,
    key: Key,
    effect: Effect,
    outlook: Outlook,
    *,
    is_cleared: bool = False,
    becomes: State | None = None,
) -> PlannedTask:
    row = view.get(key)
    return PlannedTask(
        task_id=key[0],
        effect=effect,
        map_index=key[1],
        state=row.state if row else None,
        try_number=row.try_number if row else 0,
        id=row.id if row else None,
        is_cleared=is_cleared,
        becomes=becomes,
        fate=outlook.fate,
        cause=outlook.cause,
        role=_role(view, key) if effect is Effect.ALSO_RUNS else None,
    )


def _role(view: RunView, key: Key) -> str:
    if key[0] in view.graph.setups:
        return "setup"
    if key[0] in view.graph.teardowns:
        return "teardown"
    if view.get(key) is None or view.state(key) is State.REMOVED:
        return "new"
    return "never ran" if view.state(key) is State.NONE else "after the mark"
