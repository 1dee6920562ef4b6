"""Why the tasks of a sent step do not move."""

from datetime import timedelta

from bot.model.dag import State, label
from bot.model.names import counted, some
from bot.model.plan import Fate, Kind
from bot.planning.obstacles import held_by_backfill
from bot.work.advance.companion import COMPANION
from bot.work.advance.job import Job
from bot.work.advance.watching import Watch

LONG = timedelta(minutes=5)


def stall_of(job: Job, watch: Watch, still_for: timedelta) -> str | None:
    airflow, dag_id = job.airflow, job.step.dag_id
    if job.step.kind is Kind.COMPANION:
        dag_id = COMPANION
    dag = job.sight.dag(dag_id)
    if dag is None or dag.is_stale:
        return f"The file of {dag_id} is gone or no longer imports. Mend it, and the tasks go on."
    if dag.is_paused:
        return f"{dag_id} is paused. Unpause it, and the tasks go on."
    states = {state: [row for row in watch.awaited if row.state is state] for state in State}
    if asking := states[State.AWAITING_INPUT]:
        return f"{label(asking[0].key)} waits for someone's answer in Airflow."
    if states[State.SCHEDULED] and (full := airflow.full_pools() & {r.pool for r in states[State.SCHEDULED]}):
        return f"The pool {some(sorted(full))} has no free slot."
    if job.step.kind is not Kind.COMPANION and (cause := _of_runs(job, watch, dag.max_active_runs)):
        return cause
    if still_for < LONG:
        return None
    names = some(f"{label(row.key)} ({row.state.words})" for row in watch.awaited) or "the run"
    return f"Nothing has moved for over 5 min: {names}. Check Airflow's scheduler and workers."


def _of_runs(job: Job, watch: Watch, most_runs: int) -> str | None:
    airflow, dag_id, runs = job.airflow, job.step.dag_id, job.runs()
    for run in runs:
        if run.run_type == "backfill" and (hold := held_by_backfill(run, airflow.backfills(dag_id))):
            return f"{job.where} cannot start, because {hold}"
    if all(run.state is State.QUEUED and run.run_type != "backfill" for run in runs):
        busy = airflow.runs(dag_id, states=[State.RUNNING])
        if len(busy) >= most_runs:
            dates = some(job.date(run.date) for run in busy)
            return f"{dag_id} allows {counted(most_runs, 'run')} at a time, and is busy with {dates}."
        return None
    if any(row.state is not State.NONE for row in watch.awaited):
        return None
    planned = filter(None, (watch.listing.of(row.key) for row in watch.awaited))
    if blocked := next((task for task in planned if task.fate is Fate.BLOCKED), None):
        return f"{label(blocked.key)} in {job.where} cannot start: {blocked.cause}."
    on_past = {task.task_id for task in job.sight.tasks(dag_id) if task.depends_on_past}
    if waiting := [row for row in watch.awaited if row.task_id in on_past]:
        return f"{label(waiting[0].key)} in {job.where} depends on the past, and waits for the run before."
    return None
