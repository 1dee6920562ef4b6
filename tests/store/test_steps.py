from functools import partial

import pytest

from bot.model.case import OPEN, Happening, PlanState, Progress, StepState
from bot.model.journal import Journal
from bot.sandbox.airflow.process import wait_for
from bot.store.leadership import Leadership
from bot.store.steps import Deposed, Steps
from tests.store.world import ASKER, plan, race, step

SENDING = Progress(StepState.SENDING)


def test_a_step_is_begun_once(store, steps):
    case = store.start()
    results = race(*(partial(steps.begin, case.id, 0, SENDING, Journal(tries=n)) for n in range(10)))
    assert (results.count(True), results.count(False)) == (1, 9)
    assert steps.journals(case.id) == {0: Journal(tries=results.index(True))}


def test_no_step_is_begun_after_a_stop_or_a_freeze(store, steps):
    stopped, held = store.start(step(1)), store.start(step(2))
    store.decisions.stop(stopped.id, ASKER)
    store.decisions.freeze(ASKER, "Outage.")
    for case in (stopped, held):
        assert not steps.begin(case.id, 0, SENDING, Journal())
        assert store.read(case).progress == (Progress(),)


def test_a_step_holds_its_tasks_until_it_ends_in_any_way(store, steps):
    days = {state: day for day, state in enumerate(StepState, 1)}
    case = store.start(*map(step, days.values()))
    steps.report(case.id, dict(enumerate(map(Progress, StepState))))
    assert {state for state, day in days.items() if store.decisions.holder(plan(step(day)))} == OPEN
    assert store.approve(store.propose(step(days[StepState.FAILED])))


def test_a_step_that_has_ended_never_changes(store, steps):
    case, unknown = store.start(), Progress(StepState.UNKNOWN)
    steps.report(case.id, {0: unknown})
    steps.report(case.id, {0: Progress()})
    assert not steps.begin(case.id, 0, SENDING, Journal())
    assert store.read(case).progress == (unknown,)


def test_a_plan_ends_once_as_finished_or_as_stopped(store, steps):
    finished, stopped = store.start(step(1)), store.start(step(2))
    store.decisions.stop(stopped.id, ASKER)
    for case, state in [(finished, PlanState.FINISHED), (stopped, PlanState.STOPPED)] * 2:
        steps.finish(case.id)
        assert (store.read(case).state, store.happenings(case).count(Happening.ENDED)) == (state, 1)
    assert steps.under_way("prod") == {}


def test_each_airflow_gets_its_own_plans_in_the_order_of_approval(store, steps):
    asked_first = store.propose(step(1))
    store.wait(seconds=1)
    approved_first = store.start(step(2))
    store.start(env="staging")
    store.wait(seconds=1)
    store.approve(asked_first)
    assert list(steps.under_way("prod")) == [approved_first.id, asked_first.id]


def test_a_former_leader_can_change_nothing(store, steps, leader):
    case = store.start(step(1), step(2))
    steps.begin(case.id, 0, SENDING, Journal(sender=leader.token))
    before = store.read(case)
    leader.resign()
    successor = Leadership(store.database)
    # PostgreSQL frees the lock a moment after the session closes.
    wait_for("the lead", lambda: successor.beat() or successor.leads)
    for attempt in (
        partial(steps.begin, case.id, 1, SENDING, Journal()),
        partial(steps.note, case.id, 0, Journal(done=1), "Cleared."),
        partial(steps.report, case.id, {0: Progress(StepState.FAILED)}),
        partial(steps.finish, case.id),
    ):
        with pytest.raises(Deposed):
            attempt()
    assert store.read(case) == before
    assert Steps(store.cases, successor.token).journals(case.id) == {0: Journal(sender=leader.token)}
    successor.resign()
