from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from bot.model.case import Happening, Person, PlanState, Progress
from bot.model.request import Refusal
from bot.store.decisions import Claimed, Frozen
from tests.store.world import APPROVER, ASKER, plan, race, step


def test_of_twenty_racing_approvals_one_wins(store):
    case, people = store.propose(step(1), step(2)), [Person(f"U{n}", "someone") for n in range(20)]
    results = race(*(partial(store.approve, case, by=person) for person in people))
    assert (results.count(True), results.count(False)) == (1, 19)
    now = store.read(case)
    assert (now.state, now.approved) == (PlanState.APPROVED, store.now)
    assert now.approvers == (people[results.index(True)],)
    assert now.progress == (Progress(), Progress())


def test_racing_approvers_each_see_those_before_them(store):
    def two(earlier, _):
        return 0 if earlier else None

    case = store.propose()
    results = race(*(partial(store.approve, case, two, Person(f"U{n}", "someone")) for n in range(8)))
    assert (results.count(True), results.count(False)) == (2, 6)
    assert (store.read(case).state, len(store.read(case).approvers)) == (PlanState.APPROVED, 2)


def test_approve_and_cancel_never_both_win(store):
    for day in range(1, 16):
        case = store.propose(step(day))
        won = race(partial(store.approve, case), partial(store.decisions.cancel, case.id, ASKER, "No."))
        assert (won, store.read(case).state, store.decisions.holder(case.plan)) in [
            ([True, False], PlanState.APPROVED, case.id),
            ([False, True], PlanState.CANCELLED, None),
        ]


def test_a_refused_approval_leaves_no_trace(store):
    def refuse(*_):
        raise Refusal("No.")

    case = store.propose()
    with pytest.raises(Refusal):
        store.approve(case, refuse)
    assert store.read(case) == case


def test_racing_plans_share_one_hourly_allowance(store):
    def thirty_alone(_, used):
        return 30 if used + 30 <= 100 else None

    cases = [store.propose(step(day)) for day in range(1, 11)]
    assert race(*(partial(store.approve, case, thirty_alone, ASKER) for case in cases)) == [True] * 10
    assert store.cases.count(PlanState.APPROVED) == 3
    assert (store.decisions.confirmed_alone(ASKER), store.decisions.confirmed_alone(APPROVER)) == (90, 0)


def test_the_allowance_comes_back_an_hour_after_each_approval(store):
    store.approve(store.propose(step(1)), lambda *_: 30)
    store.wait(minutes=59)
    store.approve(store.propose(step(2)), lambda *_: 5)
    assert store.decisions.confirmed_alone(ASKER) == 35
    store.wait(minutes=1)
    assert store.decisions.confirmed_alone(ASKER) == 5


def test_of_racing_plans_for_one_task_one_gets_it_and_the_rest_are_told_which(store):
    cases = [store.propose(step(tasks=["shared", f"own_{n}"])) for n in range(10)]
    results = race(*(partial(store.approve, case) for case in cases))
    winner = cases.pop(results.index(True))
    assert [each.plan_id for each in results if each is not True] == [winner.id] * 9
    assert [store.read(case) for case in cases] == cases


OTHERS = {
    "the same task": (plan(step(tasks=["b", "a"])), True),
    "the same date, not yet created": (plan(step(run_id=None)), True),
    "the same instant in Tokyo": (
        plan(step(date=datetime(2024, 6, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo")))),
        True,
    ),
    "another task": (plan(step(tasks=["b"])), False),
    "another index": (plan(step(map_index=0)), False),
    "another day": (plan(step(2)), False),
    "an undated run at that time": (plan(step(run_id="manual", is_dated=False)), False),
    "another DAG": (plan(step(dag_id="marts")), False),
    "another Airflow": (plan(step(), env="staging"), False),
}


def test_a_plan_holds_its_own_task_instances_and_no_others(store):
    case = store.start(step())
    holders = {name: store.decisions.holder(other) for name, (other, _) in OTHERS.items()}
    assert holders == {name: case.id if is_held else None for name, (_, is_held) in OTHERS.items()}


def test_a_proposal_holds_nothing_until_its_last_approval(store):
    first = store.propose()
    store.approve(first, lambda *_: None)
    store.start()
    with pytest.raises(Claimed):
        store.approve(first)


def test_a_proposal_cannot_be_approved_after_an_hour_even_before_the_sweep(store):
    early, late = store.propose(step(1)), store.propose(step(2))
    store.wait(minutes=59, seconds=59)
    assert store.approve(early)
    store.wait(seconds=1)
    assert not store.approve(late)


def test_only_old_proposals_expire_and_each_once(store):
    old, approved = store.propose(step(1)), store.start(step(2))
    store.wait(minutes=1)
    young = store.propose(step(3))
    store.wait(minutes=59)
    assert race(*[store.decisions.expire_proposals] * 4) == [None] * 4
    states = [store.read(case).state for case in (old, approved, young)]
    assert states == [PlanState.EXPIRED, PlanState.APPROVED, PlanState.PROPOSED]
    assert store.happenings(old) == [Happening.ASKED, Happening.EXPIRED]


def test_a_freeze_holds_what_is_under_way_and_lets_nothing_start(store):
    going, proposed = store.start(step(1)), store.propose(step(2))
    assert store.decisions.freeze(ASKER, "Outage.") == 1
    assert (store.read(going).state, store.read(going).why) == (PlanState.HELD, "Outage.")
    for attempt in (
        partial(store.approve, proposed),
        partial(store.decisions.resume, going.id, APPROVER),
        partial(store.decisions.freeze, APPROVER, "Another."),
    ):
        with pytest.raises(Frozen, match="Outage"):
            attempt()
    assert store.read(proposed) == proposed


def test_after_a_thaw_a_held_plan_still_waits_for_resume(store):
    case = store.start()
    store.decisions.freeze(ASKER, "Outage.")
    assert [store.decisions.thaw(APPROVER), store.decisions.thaw(APPROVER)] == [True, False]
    assert (store.decisions.frozen(), store.read(case).state) == (None, PlanState.HELD)
    assert [store.decisions.resume(case.id, ASKER), store.decisions.resume(case.id, ASKER)] == [True, False]
    assert (store.read(case).state, store.read(case).why) == (PlanState.APPROVED, None)


def test_no_approval_slips_past_a_freeze(store):
    cases = [store.propose(step(day)) for day in range(1, 11)]
    freeze = partial(store.decisions.freeze, ASKER, "Outage.")
    *results, held = race(*(partial(store.approve, case) for case in cases), freeze)
    assert all(each is True or isinstance(each, Frozen) for each in results)
    assert held == results.count(True)
    assert store.cases.count(PlanState.APPROVED) == 0


def test_stop_is_for_an_approved_plan_and_cancel_for_a_proposal(store):
    case, decisions = store.propose(), store.decisions
    assert not decisions.stop(case.id, ASKER)
    store.approve(case)
    assert not decisions.cancel(case.id, ASKER, "No.")
    assert decisions.hold(case.id, "Failures.")
    assert decisions.stop(case.id, ASKER)
    assert not decisions.resume(case.id, ASKER)
    assert not decisions.hold(case.id, "Failures.")
    assert store.happenings(case) == [Happening.ASKED, Happening.APPROVED, Happening.HELD, Happening.STOPPED]
