"""Who must agree before a plan goes, and that they still may when it is written."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.model.case import Person, PlanState, StepState
from bot.model.request import Refusal
from tests.support.core import APPROVER, REQUESTER, offer, said

pytestmark = pytest.mark.airflow(major=3)

DAY = "2024-06-01"
ONCALL = replace(REQUESTER, groups=frozenset({"SONCALL", "SFINANCE"}))
ANN, BEN = (Person(f"U{name.upper()}", name, frozenset({"SFINANCE"})) for name in ("ann", "ben"))


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed(DAY, "failed")
    return dag


def state_after(core, case, person):
    return core.cases.get(core.approve(case, person).id).state


def test_two_approvals_are_two_other_people_of_the_group(start_core, dag):
    rule = {"requesters": ["SONCALL"], "approvers": ["SFINANCE"], "approvals": 2, "self_approve_up_to": 0}
    core = start_core({"dags": dag.id} | rule)
    assert "may not ask" in core.refusal(f"{dag} {DAY} -f", ANN).message
    case = core.ask(f"{dag} {DAY} -f", ONCALL)

    assert state_after(core, case, ANN) is PlanState.PROPOSED
    for person, words in [(ANN, "already"), (ONCALL, "Someone else must"), (APPROVER, "may not approve")]:
        with pytest.raises(Refusal, match=words):
            core.approve(case, person)
    assert core.cases.get(case.id).state is PlanState.PROPOSED

    case = core.wait(core.approve(case, BEN))
    assert (case.approvers, dag.ran()) == ((ANN, BEN), [(DAY, "load")])


def test_a_requester_confirms_alone_only_failed_tasks_and_only_so_many_an_hour(airflow, start_core):
    dag = airflow.add_dag("a", "b", paused=True)
    dag.seed("2024-06-01..2024-06-03", "failed")
    dag.seed("2024-06-04", "success")
    core = start_core({"dags": dag.id, "self_approve_up_to": 3})
    first, second = core.ask(f"{dag} 2024-06-01 -f"), core.ask(f"{dag} 2024-06-02 -f")

    assert state_after(core, first, REQUESTER) is PlanState.APPROVED
    others = [f"{dag} 2024-06-04 --task a", f"mark success {dag} 2024-06-03 --task a", f"unpause {dag}"]
    for case in (second, *map(core.ask, others)):
        with pytest.raises(Refusal, match="up to 3 an hour"):
            core.approve(case, REQUESTER)
    assert state_after(core, second, APPROVER) is PlanState.APPROVED  # which takes nothing of the allowance
    assert state_after(core, core.ask(f"{dag} 2024-06-03 --task a"), REQUESTER) is PlanState.APPROVED
    with pytest.raises(Refusal, match="up to 3 an hour"):
        core.approve(core.ask(f"{dag} 2024-06-03 --task b"), REQUESTER)

    core.ahead = timedelta(hours=1)
    assert state_after(core, core.ask(f"{dag} 2024-06-03 --task b"), REQUESTER) is PlanState.APPROVED


def test_a_plan_over_two_rules_must_satisfy_both_or_be_split(airflow, start_core):
    strict, easy = airflow.add_dags(airflow.spec("load"), airflow.spec("load"))
    for each in (strict, easy):
        each.seed(DAY, "failed")
    core = start_core({"dags": strict.id, "approvers": ["SFINANCE"], "self_approve_up_to": 0})
    case = core.ask(f"{airflow.prefix}* {DAY} -f")
    assert "fall under 2 rules" in said(case)
    assert core.ask(offer(case, easy.id)).plan.dag_ids == [easy.id]

    assert state_after(core, case, REQUESTER) is PlanState.PROPOSED
    with pytest.raises(Refusal, match=f"may not approve changes to {strict}"):
        core.approve(case, APPROVER)
    core.wait(core.approve(case, ANN))

    assert (strict.ran(), easy.ran()) == ([(DAY, "load")], [(DAY, "load")])


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"requesters": ["UANN"]}, "no longer let requester ask"),
        ({"approvers": ["UANN"]}, "approvals no longer satisfy"),
        ({"approvals": 2}, "approvals no longer satisfy"),
    ],
)
def test_the_rules_of_the_day_of_the_write_decide(start_core, proxy, dag, rule, cause):
    before = start_core()
    case = before.ask(f"{dag} {DAY} -f")
    before.close()
    before.approve(case)

    [step] = start_core({"dags": dag.id} | rule, url=proxy.url).wait(case).progress

    assert (step.state, proxy.writes) == (StepState.LEFT_ALONE, [])
    assert cause in step.cause
