"""Steps that go through the companion DAG, which runs Airflow 2's own backfill for one date."""

from bot.model.dag import Run, State
from bot.model.journal import Evidence
from bot.planning.scheduler.graph import Graph
from bot.planning.verbs.conf import conf_of
from bot.work.advance import creating, existing
from bot.work.advance.job import Job, NotYet, Write
from bot.work.advance.notes import note_of

COMPANION = "rerun_bot_companion"


def check(job: Job) -> Evidence:
    companion = job.sight.dag(COMPANION)
    if companion is None or companion.is_stale:
        raise NotYet(
            f"It needs the DAG {COMPANION}, which is gone or no longer imports.", needs_a_person=True
        )
    if companion.is_paused:
        raise NotYet(f"It needs the DAG {COMPANION}, which is paused. Unpause it.", needs_a_person=True)
    # A date that queued in Airflow would run long after its check, and beyond the reach of Stop.
    busy = job.airflow.runs(COMPANION, states=[State.QUEUED, State.RUNNING])
    if len(busy) >= companion.max_active_runs or any(
        run.conf.get("dag_id") == job.step.dag_id for run in busy
    ):
        raise NotYet(f"It waits its turn: {COMPANION} is at work on another date.")
    return existing.check(job) if job.step.runs[0].run_id else creating.check(job)


def own_run(job: Job) -> Run | None:
    return job.airflow.run(COMPANION, job.own_run_id)


def writes(job: Job, evidence: Evidence) -> list[Write]:
    request, dag_id, [run] = job.case.plan.request, job.step.dag_id, job.step.runs
    is_new, task_ids = run.run_id is None, {task.task_id for task in run.tasks}

    def send() -> None:
        # The backfill replaces the run's conf, so an existing run's is sent back to it.
        conf = conf_of(request) if is_new else next((each.conf for each in job.runs()), None)
        # Ignoring dependencies drops the order among the given tasks too, so it is only for leaving some out.
        leaves_out = is_new and bool(Graph(job.sight.tasks(dag_id)).above(task_ids) - task_ids)
        order = {
            "dag_id": dag_id,
            "logical_date": run.date.isoformat(),
            "task_ids": sorted(task_ids),
            "ignore_dependencies": leaves_out,
            "mark_success": is_new and request.mark_success,
            "conf": dict(conf or {}),
        }
        job.airflow.create_run(COMPANION, job.own_run_id, None, conf=order, note=note_of(job.case))

    clear = [] if is_new else existing.the_clear(job, evidence)
    leaves = "Its tasks are cleared, but nothing runs them. Backfill that date again." if clear else None
    what = f"Had {COMPANION} backfill {job.where}."
    return [*clear, Write(what, send, lambda: own_run(job) is not None, is_repeatable=True, leaves=leaves)]
