"""The note that names the people behind a write: Airflow's own log knows only the bot's account."""

import re

from bot.model.case import Case
from bot.model.dag import TaskInstance
from bot.model.names import some
from bot.planning.scheduler.view import PLACEHOLDER
from bot.work.advance.job import Job, Write

_LONGEST = 1_000  # Airflow's limit
_REASON = 400
_OURS = re.compile(r"Asked by .* \(rerun-bot plan \w+\)")


def note_of(case: Case) -> str:
    reason = " ".join((case.plan.request.reason or "").split())[:_REASON]
    people = f"Asked by {case.requester.name}, approved by {some((each.name for each in case.approvers), 5)}"
    return f"{people}{f': {reason}' if reason else ''} (rerun-bot plan {case.id})"


def is_free(row: TaskInstance) -> bool:
    """Whether a note may be put there without overwriting a person's."""
    return not row.note or bool(_OURS.fullmatch(row.note)) or row.note == PLACEHOLDER.format(state=row.state)


def note_on_runs(job: Job) -> Write:
    note = note_of(job.case)

    def add() -> None:
        for run in job.runs():
            lines = (run.note or "").splitlines()
            if len(run.note or "") + len(note) >= _LONGEST:
                lines = [line for line in lines if not _OURS.fullmatch(line)]
            if len(text := "\n".join([*lines, note])) <= _LONGEST:
                job.airflow.set_run_note(run.dag_id, run.run_id, text)

    return Write(f"Left a note on {job.where}.", add, lambda: None, is_optional=True)
