"""Steps that go through the companion DAG, which runs Airflow 2's own backfill for one date."""

from bot.model.dag import Run
from bot.model.journal import Evidence
from bot.planning.conf import conf_of
from bot.work.advance import creating, existing
from bot.work.advance.job import Job, NotYet, Write
from bot.work.advance.notes import note_of

COMPANION = "rerun_bot_companion"


def check(job: Job) -> Evidence:
    companion = job.sight.dag(COMPANION)
    if companion is None or companion.is_paused or companion.is_stale:
        raise NotYet(f"It needs the DAG {COMPANION}, which is paused or gone.")
    return existing.check(job) if job.step.runs[0].run_id else creating.check(job)


def own_run(job: Job) -> Run | None:
    return job.airflow.run(COMPANION, job.own_run_id)


def writes(job: Job, evidence: Evidence) -> list[Write]:
    request, [run] = job.case.plan.request, job.step.runs
    is_new = run.run_id is None

    def send() -> None:
        # The backfill replaces the run's conf, so an existing run's is sent back to it.
        conf = conf_of(request) if is_new else next((each.conf for each in job.runs()), None)
        order = {
            "dag_id": job.step.dag_id,
            "logical_date": run.date.isoformat(),
            "task_ids": sorted({task.task_id for task in run.tasks}),
            "ignore_dependencies": is_new and request.ignore_dependencies,
            "mark_success": is_new and request.mark_success,
            "conf": dict(conf or {}),
        }
        job.airflow.create_run(COMPANION, job.own_run_id, None, conf=order, note=note_of(job.case))

    clear = [] if is_new else existing.the_clear(job, evidence)
    leaves = "Its tasks are cleared, but nothing runs them. Backfill that date again." if clear else None
    what = f"Had {COMPANION} backfill {job.where}."
    return [*clear, Write(what, send, lambda: own_run(job) is not None, is_repeatable=True, leaves=leaves)]
