from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bot.config.settings import Rule
from bot.model.case import Person
from bot.model.dag import State
from bot.model.plan import Effect, Kind, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Refusal, Request, Verb
from bot.model.zone import Zone
from bot.policy import Policy

ASKER = Person("UASKER", "asker", frozenset({"SONCALL"}))
OWNER = Person("UOWNER", "owner", frozenset({"SFINANCE"}))
NAMED = Person("UNAMED", "named")
BYSTANDER = Person("UBYSTANDER", "bystander")
GUEST = Person("UNAMED", "guest", frozenset({"SONCALL", "SFINANCE"}), is_member=False)

FINANCE = Rule(dags="finance_*", env="prod", requesters="SONCALL", approvers=["SFINANCE", "UNAMED"])
OPEN = Rule(dags=["finance_*", "sales"], requesters="members", approvers="members")
POLICY = Policy([FINANCE, OPEN])

FAILED = PlannedTask("a", Effect.RERUN, state=State.FAILED)


def step(*tasks, kind=Kind.CLEAR, dag_id="finance_daily"):
    return Step(kind, dag_id, (PlannedRun(datetime(2024, 6, 1, tzinfo=UTC), tasks),) if tasks else ())


def plan(*steps):
    return Plan(Request(Verb.CLEAR), "prod", Zone("UTC", "UTC", ""), {}, steps)


def need_of(*steps, used=0, **rule):
    (need,) = Policy([FINANCE.model_copy(update=rule)]).needs(plan(*steps), used)
    return need


def also(state, role):
    return PlannedTask("b", Effect.ALSO_RUNS, state=state, role=role)


@pytest.mark.parametrize(
    ("env", "dag_id", "rule"),
    [
        ("prod", "finance_daily", FINANCE),
        ("staging", "finance_daily", OPEN),
        ("prod", "sales", OPEN),
        ("prod", "sales_eu", None),
        ("prod", "old_finance_daily", None),
        ("prod", "Finance_daily", None),
    ],
)
def test_the_first_rule_that_matches_the_whole_name_decides(env, dag_id, rule):
    assert POLICY.rule_for(env, dag_id) is rule


@pytest.mark.parametrize(
    ("person", "dag_id", "reads", "asks"),
    [
        (ASKER, "finance_daily", True, True),
        (OWNER, "finance_daily", True, False),
        (NAMED, "finance_daily", True, False),
        (BYSTANDER, "finance_daily", False, False),
        (BYSTANDER, "sales", True, True),
        (GUEST, "finance_daily", False, False),
        (GUEST, "sales", False, False),
        (ASKER, "unlisted", False, False),
        (None, "finance_daily", True, True),
        (None, "unlisted", False, False),
    ],
)
def test_requesters_ask_and_approvers_may_also_read(person, dag_id, reads, asks):
    assert (POLICY.may_read(person, "prod", dag_id), POLICY.may_ask(person, "prod", dag_id)) == (reads, asks)


@pytest.mark.parametrize(
    ("person", "dag_id", "to_write", "why"),
    [
        (ASKER, "unlisted", False, "unlisted on prod is off limits"),
        (OWNER, "finance_daily", True, "may not ask for changes to finance_daily"),
        (BYSTANDER, "finance_daily", False, "may not read finance_daily"),
    ],
)
def test_a_no_says_why(person, dag_id, to_write, why):
    with pytest.raises(Refusal, match=why):
        POLICY.check(person, "prod", dag_id, to_write=to_write)


@pytest.mark.parametrize(
    ("person", "roles"),
    [(ASKER, (True, False)), (OWNER, (False, True)), (BYSTANDER, (False, False)), (GUEST, (False, False))],
)
def test_a_role_in_any_rule_counts_for_freeze_and_thaw(person, roles):
    policy = Policy([Rule(dags="a"), FINANCE])
    assert (policy.is_requester(person), policy.is_approver(person)) == roles


def test_only_user_groups_are_looked_up():
    assert POLICY.groups == {"SONCALL", "SFINANCE"}


ALONE = {
    "failed and upstream failed": ([step(FAILED, replace(FAILED, state=State.UPSTREAM_FAILED))], 2),
    "over two runs": ([step(FAILED), step(FAILED)], 2),
    "with setup and teardown": ([step(FAILED, also(State.SUCCESS, "setup"), also(None, "teardown"))], 1),
    "through the companion": ([step(FAILED, kind=Kind.COMPANION)], 1),
    "a pause": ([step(kind=Kind.PAUSE)], 0),
    "a success too": ([step(FAILED), step(replace(FAILED, state=State.SUCCESS))], None),
    "a skipped task": ([step(replace(FAILED, state=State.SKIPPED))], None),
    "a running task": ([step(replace(FAILED, state=State.RUNNING))], None),
    "a side effect": ([step(FAILED, also(State.NONE, "never ran"))], None),
    "a setup alone": ([step(also(State.SUCCESS, "setup"))], None),
    "a mark": ([step(replace(FAILED, effect=Effect.MARK), kind=Kind.MARK)], None),
    "a new run": ([step(FAILED), step(PlannedTask("a", Effect.CREATE), kind=Kind.BACKFILL)], None),
    "a trigger": ([step(PlannedTask("a", Effect.CREATE), kind=Kind.TRIGGER)], None),
    "an unpause": ([step(kind=Kind.UNPAUSE)], None),
}


@pytest.mark.parametrize("what", ALONE)
def test_a_requester_confirms_alone_only_a_repair_or_a_pause(what):
    steps, counted = ALONE[what]
    need = need_of(*steps)
    assert need.alone == counted
    assert need.accepts(ASKER, ASKER) == (counted is not None)
    assert need.missing(ASKER, [ASKER]) == (counted is None)


@pytest.mark.parametrize(
    ("used", "rule", "counted"),
    [
        (98, {}, 2),
        (99, {}, None),
        (0, {"self_approve_up_to": 0}, None),
        (0, {"self_approve_up_to": 2}, 2),
        (500, {"approvals": 0}, 0),
    ],
)
def test_the_hourly_allowance_must_cover_the_whole_plan(used, rule, counted):
    assert need_of(step(FAILED, FAILED), used=used, **rule).alone == counted


@pytest.mark.parametrize(
    ("approvals", "approvers", "missing"),
    [
        (1, [], 1),
        (1, [OWNER], 0),
        (1, [BYSTANDER], 1),
        (1, [GUEST], 1),
        (2, [OWNER], 1),
        (2, [OWNER, ASKER], 1),
        (2, [OWNER, NAMED], 0),
        (0, [], 1),
        (0, [BYSTANDER], 1),
        (0, [ASKER], 0),
        (0, [OWNER], 0),
    ],
)
def test_anything_else_needs_enough_approvers(approvals, approvers, missing):
    assert need_of(step(kind=Kind.UNPAUSE), approvals=approvals).missing(ASKER, approvers) == missing


def test_an_approver_does_not_count_for_their_own_plan():
    need = need_of(step(kind=Kind.UNPAUSE), approvers=("members",))
    assert not need.accepts(ASKER, ASKER)
    assert need.missing(ASKER, [ASKER]) == 1


def test_someone_who_is_no_longer_a_requester_cannot_confirm():
    assert not need_of(step(FAILED)).accepts(replace(ASKER, groups=frozenset()), ASKER)


def test_a_plan_over_several_dags_must_satisfy_each_rule():
    steps = [step(kind=Kind.UNPAUSE, dag_id=each) for each in ("finance_a", "sales", "finance_b")]
    needs = POLICY.needs(plan(*steps), 0)
    assert [(need.dag_ids, need.missing(ASKER, [BYSTANDER])) for need in needs] == [
        (("finance_a", "finance_b"), 1),
        (("sales",), 0),
    ]


def test_nobody_can_approve_a_plan_whose_dag_has_lost_its_rule():
    with pytest.raises(Refusal, match="off limits"):
        POLICY.needs(plan(step(FAILED, dag_id="unlisted")), 0)
