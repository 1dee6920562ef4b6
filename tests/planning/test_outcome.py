"""How a step's tasks ended, compared with the card."""

from bot.model.case import StepState
from bot.model.journal import Evidence, Seen
from bot.planning.progress.outcome import Listing, judged
from tests.support.on_paper import dag, plan_over, view_of
from tests.support.seeding import ABSENT
from tests.support.spec import task


def _ended(spec, before, command, after):
    view = view_of(spec, before)
    [step] = plan_over([view], command).steps
    seen = tuple(Seen(row.task_id, row.map_index, row.state, 0, 0, None) for row in view)
    listing, now = Listing(step.runs[0], Evidence(tasks=seen)), view_of(spec, after)
    endings = listing.endings(now.run, now.run.date, now)
    return endings, judged(listing, endings, [])


def test_an_index_that_comes_back_counts_with_its_task():
    before = {"list": "success", "m": ["failed", "failed", "removed"]}
    endings, (state, _) = _ended(dag("list", task("m", mapped="list")), before, "", "success")
    assert [(each.map_index, each.is_listed) for each in endings] == [(n, True) for n in range(-1, 3)]
    assert state is StepState.SUCCEEDED


def test_a_new_task_that_never_got_a_row_is_not_a_success():
    _, outcome = _ended(dag("a", "new"), {"a": "failed", "new": ABSENT}, "", {"new": ABSENT})
    assert outcome == (StepState.FAILED, "The run ended without running new.")


def test_a_mark_that_did_not_hold_is_not_a_success():
    _, outcome = _ended(dag("a"), "failed", "mark success", "skipped")
    assert outcome == (StepState.FAILED, "a did not keep its mark.")
