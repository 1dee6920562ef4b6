"""Whether a clear whose reply was lost has happened, judged by its targets as they are now."""

from collections.abc import Sequence

from bot.model.dag import ENDED, State, TaskInstance
from bot.model.journal import Evidence, Seen


def was_cleared(
    evidence: Evidence, rows: Sequence[TaskInstance], is_reopened: bool, plan_id: str
) -> bool | None:
    """None where the evidence cannot say. One call clears all its targets or none."""
    if evidence.notes_tasks and any(plan_id in (row.note or "") for row in rows):
        return True
    before = {(seen.task_id, seen.map_index): seen for seen in evidence.tasks}
    pairs = [(before[row.key], row) for row in rows]
    signs = [_shows_a_clear(seen, row, is_reopened) for seen, row in pairs]
    if not any(signs):
        return False if all(row.state is seen.state for seen, row in pairs) else None
    # Without our note, or with a target that was certainly not cleared, it was someone else's clear.
    return None if evidence.notes_tasks or False in signs else True


def _shows_a_clear(seen: Seen, row: TaskInstance, is_reopened: bool) -> bool | None:
    has_new_try = (row.id, row.max_tries) != (seen.id, seen.max_tries) or row.try_number > seen.try_number
    if has_new_try or row.state is State.RESTARTING or (seen.state in ENDED and row.state not in ENDED):
        return True
    # On Airflow 2, a task that did not run and falls back to its state leaves a trace only on the run.
    if row.id is None and (seen.try_number == 0 or seen.state not in {State.SUCCESS, State.FAILED}):
        return is_reopened or None
    return False
