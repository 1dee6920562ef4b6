from dataclasses import replace

import pytest

from bot.model.dag import State, TaskInstance
from bot.model.journal import Evidence, Seen
from bot.planning.progress.recognise import was_cleared

PLAN = "0123456789ab"
NOTE = f"Asked by ann, approved by ben (rerun-bot plan {PLAN})"
ON_3 = TaskInstance("sales", "run", "load", state=State.FAILED, try_number=1, id="old")
ON_2 = replace(ON_3, id=None)
BLOCKED = replace(ON_2, task_id="report", state=State.UPSTREAM_FAILED, try_number=0)


def verdict(*changes, notes=False, is_reopened=False):
    """Each change is a row before the write, and what differs now."""
    seen = (Seen(r.task_id, r.map_index, r.state, r.try_number, r.max_tries, r.id) for r, _ in changes)
    rows = [replace(row, **change) for row, change in changes]
    return was_cleared(Evidence(tuple(seen), notes_tasks=notes), rows, is_reopened, PLAN)


@pytest.mark.parametrize("row", [ON_2, ON_3, BLOCKED])
def test_targets_that_are_as_they_were_have_not_been_cleared(row):
    assert verdict((row, {})) is False


@pytest.mark.parametrize(
    "change",
    [
        (ON_3, {"id": "new", "state": State.NONE}),
        (ON_3, {"id": "new", "try_number": 2}),
        (ON_2, {"max_tries": 1, "state": State.NONE}),
        (ON_2, {"max_tries": 1, "try_number": 2}),
        (replace(ON_2, state=State.RUNNING), {"state": State.RESTARTING}),
        (BLOCKED, {"state": State.NONE}),
    ],
)
def test_a_clear_shows_whether_the_task_waits_or_has_failed_again(change):
    assert verdict(change) is True


def test_a_task_that_fell_back_without_running_shows_the_clear_only_on_its_run():
    assert verdict((BLOCKED, {}), is_reopened=True) is True


def test_where_the_clear_carries_a_note_only_that_note_proves_it_ours():
    assert verdict((ON_3, {"id": "new", "note": NOTE}), notes=True) is True
    assert verdict((ON_3, {"id": "new"}), notes=True) is None
    assert verdict((ON_3, {"id": "new", "note": NOTE.replace(PLAN, "f" * 12)}), notes=True) is None


def test_a_clear_of_only_some_targets_was_someone_elses():
    assert verdict((ON_2, {"max_tries": 1}), (replace(ON_2, task_id="other"), {})) is None


@pytest.mark.parametrize("row", [ON_2, ON_3])
def test_a_state_that_someone_set_proves_nothing(row):
    assert verdict((row, {"state": State.SUCCESS})) is None
