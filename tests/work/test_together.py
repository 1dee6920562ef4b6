"""Several plans and several people: claims, freeze, Stop, expiry, and one plan's trouble beside another."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from bot.model.case import Happening, PlanState, StepState
from bot.model.plan import Kind
from bot.model.request import Refusal
from bot.sandbox.airflow.process import wait_for
from bot.work.advance.kinds import WAYS
from tests.support.core import APPROVER, REQUESTER, said

pytestmark = pytest.mark.airflow(major=3)

FIRST, SECOND = "2024-06-01", "2024-06-02"
BOTH = f"{FIRST}..{SECOND}"


@pytest.fixture
def core(start_core, proxy):
    return start_core(url=proxy.url)


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed(BOTH, "failed")
    return dag


@pytest.fixture
def halfway(core, dag):
    """A plan whose first run is at work, and whose second waits."""
    dag.block("load", FIRST)
    case = core.approve(core.ask(f"{dag} {BOTH} -f --max-active 1"))
    dag.wait_until_started("load", FIRST)
    return case


@pytest.fixture
def two_plans(airflow, core):
    dags = airflow.add_dags(airflow.spec("load"), airflow.spec("load"))
    for each in dags:
        each.seed(FIRST, "failed")
    return [(each, core.ask(f"{each} {FIRST} -f")) for each in dags]


def states(case):
    return [each.state for each in case.progress]


def stalls(core, case):
    return [each.detail for each in core.cases.events(case.id) if each.happening is Happening.STALLED]


def test_a_later_plan_is_told_who_holds_the_tasks_until_the_holder_ends(core, dag, halfway):
    later = core.ask(f"{dag} {SECOND} -f", APPROVER)
    holder = f"Plan {halfway.id}, asked by requester, holds some of these tasks"
    assert holder in said(later)
    with pytest.raises(Refusal, match=holder):
        core.approve(later, REQUESTER)

    core.desk.stop(halfway.id, REQUESTER)
    core.wait(halfway, lambda case: states(case)[1] is StepState.LEFT_ALONE)

    assert states(core.wait(core.approve(later, REQUESTER))) == [StepState.SUCCEEDED]
    assert dag.ran() == [(FIRST, "load"), (SECOND, "load")]


def test_stop_sends_nothing_new_and_still_reports_what_was_sent(core, dag, halfway):
    core.desk.stop(halfway.id, APPROVER)
    dag.release("load", FIRST)

    case = core.wait(halfway)

    assert (case.state, case.why) == (PlanState.STOPPED, "Stopped by approver.")
    assert (states(case), dag.ran()) == ([StepState.SUCCEEDED, StepState.LEFT_ALONE], [(FIRST, "load")])


def test_a_stop_between_the_check_and_the_write_wins(core, proxy, dag):
    case = core.ask(f"{dag} {FIRST} -f")
    proxy.call(lambda _: core.desk.stop(case.id, REQUESTER), "taskInstances")

    assert (states(core.run(case)), proxy.writes) == ([StepState.LEFT_ALONE], [])


def test_a_freeze_holds_every_plan_until_a_thaw_and_its_own_resume(core, proxy, dag, halfway):
    core.ask("freeze --reason 'warehouse is down'")
    dag.release("load", FIRST)
    core.wait(halfway, lambda case: states(case)[0] is StepState.SUCCEEDED)
    proposal = core.ask(f"pause {dag}")
    assert "Frozen by requester: warehouse is down" in said(proposal)
    for act in (lambda: core.approve(proposal), lambda: core.desk.resume(halfway.id, APPROVER)):
        with pytest.raises(Refusal, match="until an approver thaws"):
            act()

    [answer] = core.ask("thaw", APPROVER)
    assert "1 held plan waits for Resume" in answer.text
    core.run(f"{dag} {FIRST}")  # other work goes by, and the held plan stays as it is
    assert states(core.cases.get(halfway.id))[1] is StepState.WAITING

    core.desk.resume(halfway.id, REQUESTER)
    assert states(core.wait(halfway)) == [StepState.SUCCEEDED] * 2
    assert dag.ran() == [(FIRST, "load"), (FIRST, "load"), (SECOND, "load")]


def test_a_step_on_a_paused_dag_waits_unwritten_says_so_and_expires_after_a_day(core, proxy, dag):
    case = core.ask(f"{dag} {BOTH} -f")
    dag.set_paused(True)
    core.wait(core.approve(case), lambda case: stalls(core, case))

    core.ahead = timedelta(hours=24)

    case = core.wait(case)
    assert stalls(core, case) == [f"{dag} is paused. The bot writes nothing until someone unpauses it."]
    assert {each.cause for each in case.progress} == {"It was not sent within 24 hours of the approval."}
    assert proxy.writes == []


def test_a_plan_that_cannot_be_followed_holds_up_no_other_and_can_be_stopped(core, proxy, two_plans):
    (broken, first), (sound, second) = two_plans
    broken.block("load")
    core.wait(core.approve(first), lambda case: states(case) == [StepState.SENT])
    fault = proxy.answer(400, lambda request: broken.id in str(request.body), times=None)
    fault.wait()

    assert (states(core.run(second)), sound.ran()) == ([StepState.SUCCEEDED], [(FIRST, "load")])

    core.ahead = timedelta(minutes=1)
    core.wait(first, lambda case: stalls(core, case))
    core.desk.stop(first.id, REQUESTER)
    assert states(core.wait(first)) == [StepState.STUCK]
    assert "cannot follow this plan" in stalls(core, first)[0]


def test_one_failed_read_during_a_long_task_is_not_announced(core, proxy, dag, halfway):
    proxy.call(lambda _: None, "taskInstances", nth=3).wait()
    core.ahead = timedelta(minutes=2)
    proxy.answer(400, "taskInstances").wait()
    dag.release("load", FIRST)

    assert (states(core.wait(halfway)), stalls(core, halfway)) == ([StepState.SUCCEEDED] * 2, [])


@pytest.mark.parametrize("part", ["check", "writes"])
def test_a_fault_of_the_bot_in_one_plan_holds_up_no_other(core, monkeypatch, two_plans, part):
    (broken, first), (sound, second) = two_plans
    way = WAYS[Kind.CLEAR]

    def faulty(job, *rest):
        if job.case.id == first.id:
            raise KeyError("a bug")
        return getattr(way, part)(job, *rest)

    monkeypatch.setitem(WAYS, Kind.CLEAR, way._replace(**{part: faulty}))
    core.approve(first)

    assert (states(core.run(second)), sound.ran()) == ([StepState.SUCCEEDED], [(FIRST, "load")])
    core.ahead = timedelta(hours=25)
    end = StepState.LEFT_ALONE if part == "check" else StepState.UNKNOWN
    assert (states(core.wait(first)), broken.ran()) == ([end], [])


def test_a_stored_plan_that_cannot_be_read_holds_up_no_other(start_core, core, two_plans):
    (_, first), (sound, second) = two_plans
    core.close()
    core.approve(first)
    with core.database.writing() as connection:
        connection.execute(sa.text("UPDATE steps SET progress = 'torn'"))

    assert (states(start_core().run(second)), sound.ran()) == ([StepState.SUCCEEDED], [(FIRST, "load")])


def test_a_write_that_is_turned_away_for_long_is_announced(core, proxy, dag):
    fault = proxy.answer(429, times=None)
    case = core.approve(core.ask(f"{dag} {FIRST} -f"))
    fault.wait()

    core.ahead = timedelta(minutes=6)

    wait_for("the stall", lambda: stalls(core, case), 60)
    assert "HTTP 429" in stalls(core, case)[0]


def test_a_pause_does_not_wait_for_another_plans_write_in_doubt(core, proxy, dag):
    fault = proxy.drop("clearTask", write=True)
    doubtful = core.approve(core.ask(f"{dag} {FIRST} -f"))
    fault.wait()

    core.run(f"pause {dag}")

    assert (dag.is_paused, states(core.cases.get(doubtful.id))) == (True, [StepState.SENDING])
