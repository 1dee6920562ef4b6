"""Steps that pause or unpause a DAG."""

from bot.model.journal import Evidence
from bot.model.plan import Kind
from bot.work.advance.job import Job, LeaveAlone, Write


def check(job: Job) -> Evidence:
    dag, pauses = job.sight.dag(job.step.dag_id), job.step.kind is Kind.PAUSE
    if dag and dag.is_paused is pauses:
        raise LeaveAlone(f"Someone has {'paused' if pauses else 'unpaused'} it since the card.")
    return Evidence()


def writes(job: Job, evidence: Evidence) -> list[Write]:
    return [set_paused(job, job.step.kind is Kind.PAUSE)]


def set_paused(job: Job, paused: bool, leaves: str | None = None, undoes_pause: bool = False) -> Write:
    dag_id = job.step.dag_id

    def send() -> None:
        job.sight.dags.pop(dag_id, None)
        job.airflow.set_paused(dag_id, paused)

    def has_happened() -> bool | None:
        dag = job.airflow.dag(dag_id)
        return dag.is_paused is paused if dag else None

    what = f"{'Paused' if paused else 'Unpaused'} {dag_id}."
    return Write(what, send, has_happened, is_repeatable=True, undoes_pause=undoes_pause, leaves=leaves)
