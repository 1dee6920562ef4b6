"""Steps that create runs: a manual run, or one of Airflow 3's backfills. Either may hold them for marks."""

from dataclasses import replace

from bot.model.dag import Backfill, State, TaskInstance
from bot.model.journal import Evidence
from bot.model.names import counted, some
from bot.model.plan import Effect, Kind
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import PLACEHOLDER
from bot.planning.verbs.conf import conf_of
from bot.work.advance.job import Job, LeaveAlone, NotYet, Write
from bot.work.advance.notes import note_of, note_on_runs
from bot.work.advance.pausing import set_paused
from bot.work.reading import protected_in


def check(job: Job) -> Evidence:
    airflow, step = job.airflow, job.step
    first, last = step.runs[0], step.runs[-1]
    backfills = airflow.backfills(step.dag_id) if step.kind is Kind.BACKFILL else []
    if busy := [each for each in backfills if not each.is_completed]:
        raise NotYet(
            f"It waits for backfill {busy[0].id} to {'be unpaused' if busy[0].is_paused else 'close'}: "
            f"Airflow allows {step.dag_id} one at a time.",
            needs_a_person=busy[0].is_paused,
        )
    others = airflow.runs(step.dag_id, first.date, last.date) if first.tick else []
    if taken := {run.date for run in others if run.is_dated}.intersection(run.date for run in step.runs):
        raise LeaveAlone(f"{job.date(min(taken))} has got a run since the card.")
    _require_same_tasks(job)
    is_listed = step.kind is Kind.BACKFILL
    if is_listed and airflow.ticks(step.dag_id, first.date, last.date) != [run.date for run in step.runs]:
        raise LeaveAlone("The schedule has changed since the card, and has other dates now.")
    return Evidence(last_backfill=max((each.id for each in backfills), default=0))


def _require_same_tasks(job: Job) -> None:
    graph, run = Graph(job.sight.tasks(job.step.dag_id)), job.step.runs[0]
    listed = {task.task_id for task in run.tasks}
    if gone := sorted(listed - graph.tasks.keys()):
        raise LeaveAlone(f"The DAG has lost {some(gone)} since the card.")
    protected, request = protected_in(graph, job.rule), job.case.plan.request
    would_run = set(graph.tasks)
    if job.step.kind is Kind.COMPANION:
        before = graph.above(listed)
        leaves_out = request.ignore_dependencies or request.exclude or before & protected
        would_run = set() if leaves_out and (request.mark_success or not before & listed) else before
    elif job.step.kind is Kind.TRIGGER and (run.tick or not job.airflow.abilities.has_undated_runs):
        would_run = {name for name, task in graph.tasks.items() if task.is_in_time(run.date)}
        if late := sorted(listed - would_run):
            raise LeaveAlone(
                f"The start or end date has moved since the card, and the run would lack {some(late)}."
            )
    if more := sorted(would_run - listed):
        raise LeaveAlone(f"It would now also run {some(more)}, which the card did not list.")
    running = {task.task_id for task in run.tasks if task.effect is Effect.CREATE}
    if running & protected:
        raise LeaveAlone(f"The DAG's rule now protects {some(sorted(running & protected))}.")


def _under_pause(job: Job, create: Write) -> list[Write]:
    """A crash can put any time between the pause and the creation, so the check is made again."""

    def recheck() -> None:
        dag = job.airflow.dag(job.step.dag_id)
        if dag is None or not dag.is_paused:
            raise LeaveAlone(
                "Someone unpaused the DAG before its runs were made, so all their tasks would run."
            )
        check(job)

    return [set_paused(job, True), replace(create, recheck=recheck)]


def trigger_writes(job: Job, evidence: Evidence) -> list[Write]:
    dag_id, [run] = job.step.dag_id, job.step.runs
    conf, note = conf_of(job.case.plan.request), note_of(job.case)
    create = Write(
        f"Created the run {job.own_run_id} for {job.where}.",
        lambda: job.airflow.create_run(dag_id, job.own_run_id, run.tick, conf=conf, note=note),
        lambda: bool(job.runs()),
        is_repeatable=True,
    )
    if not any(task.becomes for task in run.tasks):
        return [create]
    leaves = f"{dag_id} is still paused: unpausing it would run all the tasks of {job.own_run_id}."
    return [*_under_pause(job, create), _marks(job, leaves), _restore(job)]


def backfill_writes(job: Job, evidence: Evidence) -> list[Write]:
    airflow, step, plan = job.airflow, job.step, job.case.plan
    first, last = step.runs[0].date, step.runs[-1].date

    def ours() -> Backfill | None:
        later = (each for each in airflow.backfills(step.dag_id) if each.id > evidence.last_backfill)
        return next((each for each in later if (each.first, each.last) == (first, last)), None)

    def send() -> None:
        dag = job.sight.dag(step.dag_id)
        airflow.create_backfill(
            step.dag_id,
            first,
            last,
            conf=conf_of(plan.request),
            max_active_runs=max(1, min(plan.max_active, dag.max_active_runs if dag else 1)),
            backwards=plan.request.run_backwards,
            depends_on_past=any(task.depends_on_past for task in job.sight.tasks(step.dag_id)),
        )

    def is_created() -> bool | None:
        # The backfill is committed before its runs.
        return False if ours() is None else len(job.runs()) == len(step.runs) or None

    def hold(paused: bool, leaves: str) -> Write:
        def pause() -> None:
            backfill = ours()
            if backfill and not backfill.is_completed:
                airflow.set_backfill_paused(backfill.id, paused)
            elif paused:
                # The scheduler can close a backfill before it has runs. Then only the DAG's pause holds them.
                marks.send()

        def has_happened() -> bool | None:
            backfill = ours()
            return backfill.is_paused is paused if backfill else None

        what = f"{'Paused' if paused else 'Unpaused'} the backfill of {job.where}."
        return Write(what, pause, has_happened, is_repeatable=True, leaves=leaves)

    create = Write(
        f"Created a backfill of {counted(len(step.runs), 'run')} for {job.where}.", send, is_created
    )
    if not any(task.becomes for task in step.runs[0].tasks):
        return [create, note_on_runs(job)]
    held = f"The backfill of {job.where} is still paused"
    marks = _marks(job, f"{held}: unpausing it would run the tasks that are not marked yet.")
    return [
        *_under_pause(job, create),
        hold(True, f"{step.dag_id} is still paused: unpausing it would run all the tasks of the new runs."),
        _restore(job),
        marks,
        hold(False, f"{held}. Unpause it in Airflow."),
        note_on_runs(job),
    ]


def _restore(job: Job) -> Write:
    """A step waits while its DAG is paused, so the state to restore is always unpaused."""
    return set_paused(job, False, leaves=f"{job.step.dag_id} is still paused. Unpause it.", undoes_pause=True)


def _marks(job: Job, leaves: str) -> Write:
    marks = {task.task_id: task for task in job.step.runs[0].tasks if task.becomes}

    def unmarked() -> list[TaskInstance]:
        run_ids = [run.run_id for run in job.runs()]
        return job.airflow.task_instances([job.step.dag_id], run_ids, task_ids=marks, states=[State.NONE])

    def send() -> None:
        batches: dict[tuple[State, str | None], list[TaskInstance]] = {}
        for row in unmarked():
            task = marks[row.task_id]
            assert task.becomes is not None
            note = PLACEHOLDER.format(state=task.becomes) if task.effect is Effect.PLACEHOLDER else None
            batches.setdefault((task.becomes, note), []).append(row)
        for (state, note), rows in batches.items():
            job.airflow.mark(rows, state, note=note)

    what = f"Marked {counted(len(marks), 'task')} in {job.where} before the start: {some(marks, 20)}."
    return Write(what, send, lambda: not unmarked(), is_repeatable=True, leaves=leaves)
