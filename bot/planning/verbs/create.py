"""New runs: which of their tasks run, and in which steps they are made."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from bot.model.dag import Run, State, Tick
from bot.model.names import counted, some
from bot.model.plan import Concern, Effect, Fate, Kind, LeftRun, PlannedRun, PlannedTask, Step
from bot.model.request import Refusal
from bot.planning.calendar.dates import merged
from bot.planning.calendar.ticks import tick_after
from bot.planning.obstacles import obstacle_at
from bot.planning.scheduler.effects import no_obstacle, of_new_run
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection
from bot.planning.subject import Draft, Subject
from bot.planning.verbs.means import means_for


def fill(draft: Draft, selection: Selection, ticks: Sequence[Tick]) -> None:
    """Add the steps that create the runs of these dates, which come in the order of sending."""
    subject = draft.subject
    wanted = _wanted(subject, selection)
    for stretch in _unbroken(subject, ticks):
        kinds = means_for(subject, wanted, stretch)
        for (kind, _), same in groupby(stretch, key=lambda tick: (kinds[tick], _expired(subject, tick))):
            _add_steps(draft, selection, kind, list(same))


def _unbroken(subject: Subject, ticks: Sequence[Tick]) -> Iterator[list[Tick]]:
    """Airflow backfills every date between two, and a comma list may skip some."""
    windows, stretch = merged(subject.windows), [ticks[0]]
    for tick in ticks[1:]:
        first, last = sorted([stretch[-1].logical_date, tick.logical_date])
        is_spanned = any(window.holds(first) and window.holds(last) for window in windows)
        if not is_spanned and tick_after(subject.dag.schedule, subject.zone.tz, first) != last:
            yield stretch
            stretch = []
        stretch.append(tick)
    yield stretch


def _add_steps(draft: Draft, selection: Selection, kind: Kind, ticks: list[Tick]) -> None:
    subject, dag = draft.subject, draft.subject.dag
    while ticks:
        is_trial = subject.request.trial and not draft.steps
        size = subject.pace if kind is Kind.BACKFILL and not is_trial else 1
        part, ticks = sorted(ticks[:size], key=lambda tick: tick.logical_date), ticks[size:]
        tasks = new_tasks(draft, selection, part[0], kind)
        if has_nothing_to_do(tasks):
            draft.left += (LeftRun(dag.dag_id, tick.logical_date, "no task would run") for tick in part)
            continue
        draft.add(Step(kind, dag.dag_id, tuple(PlannedRun(t.logical_date, tasks, tick=t) for t in part)))
        if kind is not Kind.TRIGGER and subject.graph.depends_on_past:
            text = (
                "Airflow ignores depends_on_past (-I) on the first date of each backfill. "
                "The bot holds later dates until the one before has succeeded."
            )
            draft.say(Concern.NOTE, text)
        if len(part) > dag.max_active_runs:
            limit = counted(dag.max_active_runs, "run")
            draft.say(Concern.NOTE, f"Keeps to {limit} at a time, the limit of {dag.dag_id}.")


def _wanted(subject: Subject, selection: Selection) -> set[str]:
    chosen = {task for task in selection.task_ids if not selection.excludes((task, -1))}
    if subject.request.mark_success:
        return chosen
    wanted = subject.graph.with_setups(chosen - subject.protected) - subject.protected
    if excluded := sorted(task for task in wanted if selection.excludes((task, -1))):
        raise Refusal(
            f"{excluded[0]} cannot be excluded: it is a setup or teardown of the tasks that run. "
            "Exclude those too, or include it."
        )
    return wanted


def _expired(subject: Subject, tick: Tick | None) -> set[str]:
    """A backfill's run gets these tasks too, and then waits for them in vain."""
    ends = ((name, task.end_date) for name, task in subject.graph.tasks.items())
    return {name for name, end in ends if tick and end and end < tick.logical_date}


def new_tasks(draft: Draft, selection: Selection, tick: Tick | None, kind: Kind) -> tuple[PlannedTask, ...]:
    """Of the run for this tick, or for now."""
    subject, graph = draft.subject, draft.subject.graph
    wanted, expired = _wanted(subject, selection), _expired(subject, tick)
    if late := sorted(wanted & expired):
        draft.say(Concern.LEFT_OUT, "Leaves out {} after [its|their] own end date.", about=late)
    wanted -= expired
    # A skipped task would skip the wanted tasks after it, so those before them count as done.
    done = graph.above(wanted) - subject.protected
    can_skip = subject.abilities.marks_skipped or kind is Kind.COMPANION
    if not can_skip and (in_the_way := sorted(graph.above(wanted) & subject.protected)):
        raise Refusal(
            f"Airflow {subject.abilities.version} cannot mark the protected task {in_the_way[0]} skipped, so "
            "the tasks after it would run. Choose only tasks before it, with --task."
        )
    idle = State.SKIPPED if can_skip else State.SUCCESS
    marks = {task: State.SUCCESS if task in done else idle for task in graph.tasks if task not in wanted}
    if subject.request.mark_success:
        marks |= dict.fromkeys(wanted, State.SUCCESS)
    date, is_manual = tick.logical_date if tick else subject.now, kind is Kind.TRIGGER
    is_dated = tick is not None or not subject.abilities.has_undated_runs
    run = Run(subject.dag.dag_id, "", date, run_type="manual" if is_manual else "backfill", is_dated=is_dated)
    # Airflow's backfills ignore depends_on_past on their first date, and later dates follow from it.
    obstacle = obstacle_at(draft, date) if is_manual and is_dated else no_obstacle
    tasks = of_new_run(RunView(run, graph, ()), marks, wanted, obstacle)
    _say_what_is_left_out(draft, tasks, expired)
    if kind is Kind.COMPANION:
        return _for_companion(draft, tasks)
    if any(task.becomes for task in tasks) and wanted:
        text = f"Pauses {subject.dag.dag_id} for a few seconds, to mark tasks before a new run starts."
        draft.say(Concern.NOTE, text)
    return tasks


def has_nothing_to_do(tasks: Sequence[PlannedTask]) -> bool:
    return all(task.effect is Effect.PLACEHOLDER or task.fate is Fate.SKIPPED for task in tasks)


def _say_what_is_left_out(draft: Draft, tasks: Sequence[PlannedTask], expired: Collection[str]) -> None:
    subject = draft.subject
    left_out = [t.task_id for t in tasks if t.effect is Effect.PLACEHOLDER and t.task_id not in expired]
    if protected := [name for name in left_out if name in subject.protected]:
        draft.say(
            Concern.LEFT_OUT, "Skips {} in new runs: the DAG's rule protects [it|them].", about=protected
        )
    if others := [name for name in left_out if name not in subject.protected]:
        text = "New runs will have no XCom from {}. A later backfill runs [it|them]."
        draft.say(Concern.NOTE, text, about=others)


def _for_companion(draft: Draft, tasks: tuple[PlannedTask, ...]) -> tuple[PlannedTask, ...]:
    """Airflow 2's backfill makes no rows for the tasks that it is not given, so it needs no placeholders."""
    graph = draft.subject.graph
    after_left_out = graph.below(task.task_id for task in tasks if task.effect is Effect.PLACEHOLDER)
    idle = [t for t in tasks if t.effect is Effect.CREATE and not t.may_run and t.task_id in after_left_out]
    for task in idle:
        draft.say(Concern.WILL_NOT_START, f"Will not run because {task.cause}: {{}}.", about=[task.task_id])
    given = tuple(task for task in tasks if task.effect is not Effect.PLACEHOLDER and task not in idle)
    ids = {task.task_id for task in given}
    before = graph.above(ids)
    if before - ids and before & ids and not draft.subject.request.mark_success:
        raise Refusal(
            f"Airflow 2 can leave out {some(sorted(before - ids))} only by ignoring all dependencies, so it "
            f"would not wait for {some(sorted(before & ids))}. Backfill one task at a time, with -i."
        )
    draft.say(Concern.NOTE, "Goes through the companion DAG, one date at a time.")
    return given
