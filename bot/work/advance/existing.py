"""Steps on a run that exists: a clear and a mark."""

from collections.abc import Sequence

from bot.model.dag import ENDED, State, TaskInstance, label
from bot.model.journal import Evidence, Seen
from bot.model.names import counted, some
from bot.model.plan import Effect, Kind, PlannedRun, PlannedTask
from bot.planning.obstacles import held_by_backfill
from bot.planning.progress.recognise import was_cleared
from bot.planning.scheduler.effects import of_clear, of_mark, swept_along
from bot.planning.scheduler.view import RunView
from bot.work.advance.job import Job, LeaveAlone, Write
from bot.work.advance.notes import is_free, note_of, note_on_runs
from bot.work.reading import full_views, guarded_in, protected_in


def check(job: Job) -> Evidence:
    """The targets must be as on the card, and what follows from the write among what was approved."""
    airflow, [planned], runs = job.airflow, job.step.runs, job.runs()
    if not runs:
        raise LeaveAlone("The run has been deleted since the card.")
    [view] = full_views(airflow, job.sight.graph(runs[0]), runs)
    for task in planned.tasks:
        if task.is_cleared or task.effect is not Effect.ALSO_RUNS:
            _require_unchanged(view, task)
    _require_restartable(job, view)
    fresh = _effects_now(job, view, planned)
    listed = {task.key for task in planned.tasks}
    cleared = {task.key for task in planned.tasks if task.is_cleared}
    more = [
        t.key for t in fresh.tasks if (t.may_run and t.key not in listed) or t.is_cleared > (t.key in cleared)
    ]
    if more := more or sorted(swept_along(view, cleared, airflow.abilities)):
        raise LeaveAlone(f"It would now also run {some(map(label, more))}, which the card did not list.")
    guarded = guarded_in(airflow, [view], protected_in(view.graph, job.rule))
    if protected := [task.key for task in fresh.tasks if (view.run.run_id, task.key) in guarded]:
        raise LeaveAlone(f"The DAG's rule now protects {some(map(label, protected))}.")
    return Evidence(
        tasks=tuple(Seen(r.task_id, r.map_index, r.state, r.try_number, r.max_tries, r.id) for r in view),
        run_started=view.run.started,
        run_was_active=view.is_active,
        notes_tasks=bool(cleared)
        and airflow.abilities.notes_on_clear
        and all(is_free(row) for row in view if row.key in listed),
    )


def _require_unchanged(view: RunView, task: PlannedTask) -> None:
    if task.task_id not in view.graph.tasks:
        raise LeaveAlone(f"{task.task_id} has been removed from the DAG since the card.")
    row, was = view.get(task.key), task.state or State.NONE
    now = view.state(task.key)
    if now is not was:
        raise LeaveAlone(
            f"{label(task.key)} has changed since the card: it was {was.words} and is {now.words}."
        )
    if row and task.state and (row.try_number, row.id) != (task.try_number, task.id):
        raise LeaveAlone(f"Someone has rerun {label(task.key)} since the card, and it is {now.words} again.")


def _require_restartable(job: Job, view: RunView) -> None:
    if view.run.run_type != "backfill":
        return
    if hold := held_by_backfill(view.run, job.airflow.backfills(view.run.dag_id)):
        raise LeaveAlone(f"It would not start, because {hold}")
    if not job.airflow.abilities.restarts_backfill_runs and (view.is_active or job.step.kind is Kind.CLEAR):
        raise LeaveAlone("Airflow's CLI has backfilled the run since the card.")


def _effects_now(job: Job, view: RunView, planned: PlannedRun) -> PlannedRun:
    if job.step.kind is Kind.MARK:
        return of_mark(view, {task.key: task.becomes for task in planned.tasks if task.becomes})
    asked = {task.key for task in planned.tasks if task.effect is Effect.RERUN}
    return of_clear(view, asked, by_companion=job.step.kind is Kind.COMPANION)


def _rows_now(job: Job) -> list[TaskInstance]:
    return job.airflow.task_instances([job.step.dag_id], [job.step.runs[0].run_id or ""])


def clear_writes(job: Job, evidence: Evidence) -> list[Write]:
    writes = the_clear(job, evidence) or [_requeue(job, evidence)]
    return writes if evidence.notes_tasks else [*writes, note_on_runs(job)]


def the_clear(job: Job, evidence: Evidence) -> list[Write]:
    """Nothing, where all that is to run has no state yet."""
    dag_id, [planned] = job.step.dag_id, job.step.runs
    targets = [
        TaskInstance(dag_id, planned.run_id or "", t.task_id, t.map_index, t.state or State.NONE, id=t.id)
        for t in planned.tasks
        if t.is_cleared
    ]
    note = note_of(job.case) if evidence.notes_tasks else None

    def send() -> None:
        job.airflow.clear(targets, note=note, original_version=job.case.plan.request.original_version)

    what = (
        f"Cleared {counted(len(targets), 'task')} in {job.where}: "
        f"{some((label(t.key) for t in targets), 20)}."
    )
    return [Write(what, send, lambda: _was_cleared(job, evidence, targets))] if targets else []


def _was_cleared(job: Job, evidence: Evidence, targets: Sequence[TaskInstance]) -> bool | None:
    keys = {target.key for target in targets}
    rows = [row for row in _rows_now(job) if row.key in keys]
    is_reopened = any(run.started != evidence.run_started for run in job.runs())
    return was_cleared(evidence, rows, is_reopened, job.case.id) if rows else None


def _requeue(job: Job, evidence: Evidence) -> Write:
    def is_reopened() -> bool:
        return any(run.state not in ENDED or run.started != evidence.run_started for run in job.runs())

    def send() -> None:
        for run in job.runs():
            is_unscheduled = run.run_type == "backfill" and not job.airflow.abilities.restarts_backfill_runs
            if run.state in ENDED and run.started == evidence.run_started and not is_unscheduled:
                job.airflow.requeue(run.dag_id, run.run_id)

    leaves = "The run's own state may be out of date."
    return Write(f"Reopened {job.where}.", send, is_reopened, is_repeatable=True, leaves=leaves)


def mark_writes(job: Job, evidence: Evidence) -> list[Write]:
    marks = [task for task in job.step.runs[0].tasks if task.becomes]
    state = marks[0].becomes
    assert state is not None
    # A mark clears the failed tasks after it, so none may be failed by then, or end up failed only later.
    order = marks if state is State.FAILED else marks[::-1]

    def unmarked() -> list[TaskInstance]:
        rows = {row.key: row for row in _rows_now(job)}
        return [row for task in order if (row := rows.get(task.key)) and row.state is not state]

    def has_happened() -> bool | None:
        left = len(unmarked())
        return None if 0 < left < len(marks) else not left

    what = (
        f"Marked {counted(len(marks), 'task')} {state} in {job.where}: "
        f"{some((label(t.key) for t in marks), 20)}."
    )
    mark = Write(
        what, lambda: job.airflow.mark(unmarked(), state, note=None), has_happened, is_repeatable=True
    )
    # Airflow leaves the run's own state as it was; the scheduler works it out once the run is reopened.
    return [mark, _requeue(job, evidence), note_on_runs(job)]
