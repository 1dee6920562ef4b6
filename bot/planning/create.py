"""New runs: which of their tasks run, and by which means this Airflow can make them."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

from bot.model.dag import Run, State, Tick
from bot.model.names import some
from bot.model.plan import Concern, Effect, Kind, PlannedRun, PlannedTask, Step
from bot.model.request import Refusal
from bot.planning.effects import no_obstacle, of_new_run
from bot.planning.obstacles import COMPANION_HINT, obstacle_at
from bot.planning.select import Selection
from bot.planning.subject import Draft, Subject
from bot.planning.view import RunView


def new_tasks(draft: Draft, selection: Selection, date: datetime, kind: Kind) -> tuple[PlannedTask, ...]:
    subject, graph = draft.subject, draft.subject.graph
    chosen = {task for task in selection.task_ids if not selection.excludes((task, -1))}
    only_marks = subject.request.mark_success
    wanted = chosen if only_marks else graph.with_setups(chosen) - subject.protected
    if excluded := [task for task in sorted(wanted) if selection.excludes((task, -1))]:
        raise Refusal(f"{excluded[0]} cannot be excluded: it is a setup or teardown of the tasks that run.")
    # A skipped task would skip the wanted tasks after it, so those before them count as done.
    done = graph.above(wanted) - subject.protected
    idle = State.SKIPPED if subject.abilities.marks_skipped else State.SUCCESS
    marks = {task: State.SUCCESS if task in done else idle for task in graph.tasks if task not in wanted}
    if only_marks:
        marks |= dict.fromkeys(wanted, State.SUCCESS)
    run = Run(subject.dag.dag_id, "", date, run_type="manual" if kind is Kind.TRIGGER else "backfill")
    # Airflow's backfills ignore depends_on_past on their first date, and later dates follow from it.
    obstacle = obstacle_at(draft, date) if kind is Kind.TRIGGER else no_obstacle
    tasks = of_new_run(RunView(run, graph, ()), marks, wanted, obstacle)
    if kind is Kind.COMPANION:
        return _for_companion(subject, tasks)
    _say_what_is_held(draft, tasks)
    return tasks


def _for_companion(subject: Subject, tasks: tuple[PlannedTask, ...]) -> tuple[PlannedTask, ...]:
    """Airflow 2's backfill makes no rows for the tasks that it is not given, so it needs no placeholders."""
    given = tuple(task for task in tasks if task.may_run or task.effect is Effect.MARK)
    names = {task.task_id for task in given}
    before = subject.graph.above(names)
    if before - names and before & names:
        raise Refusal(
            f"To leave out {some(sorted(before - names))}, Airflow 2's backfill must "
            "ignore all dependencies, "
            "and would run the chosen tasks in any order. Backfill them one at a time, or "
            "with their upstream."
        )
    return given


def _say_what_is_held(draft: Draft, tasks: Sequence[PlannedTask]) -> None:
    subject = draft.subject
    placeholders = [task.task_id for task in tasks if task.effect is Effect.PLACEHOLDER]
    if protected := [name for name in placeholders if name in subject.protected]:
        draft.say(Concern.LEFT_OUT, "Skips {} in new runs: the DAG's rule protects it.", about=protected)
    if any(task.becomes for task in tasks):
        text = (
            f"Pauses {subject.dag.dag_id} for a few seconds, to mark the tasks of new runs before they start."
        )
        draft.say(Concern.NOTE, text)
    if others := [name for name in placeholders if name not in subject.protected]:
        text = (
            "Gives {} a placeholder state without running it, so it leaves no XCom. A later backfill runs it."
        )
        draft.say(Concern.NOTE, text, about=others)


def fill(draft: Draft, selection: Selection, ticks: Sequence[Tick]) -> None:
    """Add the steps that create the runs of these dates, which follow one another on the schedule."""
    subject = draft.subject
    for kind, same in groupby(ticks, key=lambda tick: _means(subject, tick)):
        dates = list(same)
        shared = new_tasks(draft, selection, dates[0].logical_date, kind)
        size = subject.pace if kind is Kind.BACKFILL else 1
        while dates:
            is_trial = subject.request.trial and not draft.steps
            stretch, dates = dates[: 1 if is_trial else size], dates[1 if is_trial else size :]
            tasks = (
                new_tasks(draft, selection, stretch[0].logical_date, kind) if kind is Kind.TRIGGER else shared
            )
            runs = [PlannedRun(tick.logical_date, tasks, tick=tick) for tick in stretch]
            if any(task.effect is not Effect.PLACEHOLDER for task in tasks):
                draft.add(Step(kind, subject.dag.dag_id, tuple(sorted(runs, key=lambda run: run.date))))
        if kind is not Kind.TRIGGER and subject.graph.depends_on_past:
            text = (
                "Airflow ignores depends_on_past for the first new run of each stretch of dates. "
                "The bot holds each later stretch until the one before has succeeded."
            )
            draft.say(Concern.NOTE, text)


def _means(subject: Subject, tick: Tick) -> Kind:
    abilities, dag, date = subject.abilities, subject.dag, tick.logical_date
    if abilities.has_backfills:
        return Kind.BACKFILL
    if any(task.start_date and date < task.start_date for task in subject.graph.tasks.values()):
        why = "makes an empty green run for a date before the start date"
    elif tick.interval_end > tick.interval_start and not abilities.sets_interval:
        why = "gives a new run the data interval of the date before"
    elif subject.request.ignore_first_depends_on_past and subject.graph.depends_on_past:
        why = "cannot ignore depends_on_past"
    else:
        return Kind.TRIGGER
    if subject.has_companion:
        return Kind.COMPANION
    span = (
        f"-s {subject.missing[0].logical_date.isoformat()} -e {subject.missing[-1].logical_date.isoformat()}"
    )
    raise Refusal(
        f"The REST API of Airflow {abilities.version} {why}, so the bot cannot backfill "
        f"{subject.zone.date_of(date)}. This works: airflow dags backfill {span} "
        f"{dag.dag_id}. {COMPANION_HINT}"
    )
