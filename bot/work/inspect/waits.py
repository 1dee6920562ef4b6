"""What in some runs needs a person, and what only needs time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.model.answer import Answer, Passage
from bot.model.dag import FAILED, State, TaskInstance
from bot.model.names import counted, some
from bot.planning.calendar.dates import JIFFY
from bot.planning.obstacles import held_by_backfill
from bot.planning.scheduler.view import RunView, is_placeholder
from bot.work.airflows import Visit
from bot.work.finding import Found
from bot.work.inspect.words import short_name

MOST_LINES = 6
PERSON, TIME = "Needs a person", "Only needs time"


class Wait(NamedTuple):
    heading: str
    what: str


def waits(visit: Visit, found: Found, views: Sequence[RunView]) -> Answer:
    has_scheduled = any(row.state is State.SCHEDULED for view in views for row in view)
    full_pools = visit.airflow.full_pools() if has_scheduled else set()
    dates: dict[Wait, list[str]] = {}
    for view in reversed(views):
        for wait in (*_of_run(visit, found, view), *_of_tasks(view, full_pools)):
            dates.setdefault(wait, []).insert(0, found.zone.date_of(view.run.date))
    passages: list[Passage] = []
    for heading in (PERSON, TIME):
        lines = [f"• {some(days, 1)}: {wait.what}" for wait, days in dates.items() if wait.heading == heading]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES:] = [f"• and {len(lines) - MOST_LINES:,} more"]
        passages += [Passage(heading, "title"), Passage("\n".join(lines))] if lines else []
    return tuple(passages)


def _of_run(visit: Visit, found: Found, view: RunView) -> Iterator[Wait]:
    dag, run = found.dag, view.run
    if not view.is_active:
        if run.state is State.FAILED and not any(row.state is State.FAILED for row in view):
            yield Wait(PERSON, "the run failed with no failed task: it timed out, or was marked.")
    elif dag.is_stale:
        yield Wait(PERSON, "nothing starts until the DAG's file imports again.")
    elif dag.is_paused:
        yield Wait(PERSON, "nothing starts until the DAG is unpaused.")
    elif run.run_type == "backfill" and (hold := held_by_backfill(run, visit.airflow.backfills(dag.dag_id))):
        yield Wait(PERSON, hold)
    elif run.state is State.QUEUED:
        turn = f"the DAG allows {counted(dag.max_active_runs, 'run')} at a time"
        yield Wait(TIME, f"the run is queued; {'its date has not come' if run.date > visit.now else turn}.")
    else:
        yield from _on_the_past(visit, found, view)


def _on_the_past(visit: Visit, found: Found, view: RunView) -> Iterator[Wait]:
    on_past = {name for name, task in view.graph.tasks.items() if task.depends_on_past}
    waiting = {row.task_id for row in view if row.task_id in on_past and row.state is State.NONE}
    airflow, run = visit.airflow, view.run
    for before in airflow.runs_before(run.dag_id, run.date - JIFFY, 1) if waiting else ():
        date = found.zone.date_of(before.date)
        for row in airflow.task_instances([run.dag_id], [before.run_id], task_ids=waiting):
            what = f"{short_name(row.task_id)} depends on the past"
            if row.state in FAILED:
                yield Wait(PERSON, f"{what}, and is {row.state.words} on {date}.")
            elif row.state not in {State.SUCCESS, State.SKIPPED}:
                yield Wait(TIME, f"{what}, and waits for {date}.")


def _of_tasks(view: RunView, full_pools: set[str]) -> Iterator[Wait]:
    for task_id in view.graph.tasks:
        alike: dict[State, list[TaskInstance]] = {}
        for row in view.of(task_id).values():
            if not is_placeholder(row):
                alike.setdefault(row.state, []).append(row)
        for first, *others in alike.values():
            if wait := _of_task(view, first, full_pools):
                name, total = short_name(task_id), len(view.of(task_id))
                share = f" ({len(others) + 1:,} of {total:,})" if first.map_index >= 0 else ""
                yield wait._replace(what=f"{name}{share} {wait.what}.")


def _of_task(view: RunView, row: TaskInstance, full_pools: set[str]) -> Wait | None:
    is_sensor = "Sensor" in view.graph.tasks[row.task_id].operator
    match row.state:
        case State.FAILED:
            below = (each for name in view.graph.below([row.task_id]) for each in view.of(name).values())
            blocks = sum(each.state is State.UPSTREAM_FAILED for each in below)
            return Wait(PERSON, f"failed, and blocks {counted(blocks, 'task')}" if blocks else "failed")
        case State.AWAITING_INPUT:
            return Wait(PERSON, "waits for someone's answer in Airflow")
        case State.UP_FOR_RETRY:
            return Wait(TIME, "failed, and Airflow will retry it")
        case State.RUNNING | State.DEFERRED | State.UP_FOR_RESCHEDULE if is_sensor:
            return Wait(TIME, "is a sensor, and is still waiting")
        case State.DEFERRED | State.UP_FOR_RESCHEDULE:
            return Wait(TIME, "waits for something outside Airflow")
        case State.RUNNING | State.RESTARTING:
            return Wait(TIME, "is running")
        case State.SCHEDULED if row.pool in full_pools:
            return Wait(TIME, f"waits for a slot in the full pool {short_name(row.pool)}")
        case State.SCHEDULED | State.QUEUED:
            return Wait(TIME, "waits for a worker")
    return None
