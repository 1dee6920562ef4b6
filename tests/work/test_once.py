"""Approved work is sent once, whatever becomes of the click, the request or the reply."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest

from bot.model.case import Happening, Person, PlanState, StepState
from bot.model.request import Refusal
from tests.support.core import APPROVER, REQUESTER

DAY = "2024-06-01"
ONCE = [(DAY, "load")]
PAST_THE_HORIZON = timedelta(seconds=91)
on_3 = pytest.mark.airflow(major=3)


@pytest.fixture
def core(start_core, proxy):
    return start_core(url=proxy.url)


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed(DAY, "failed")
    return dag


def clears(proxy):
    return [each for each in proxy.writes if each.path.endswith("/clearTaskInstances")]


def states(case):
    return [each.state for each in case.progress]


def in_doubt(case):
    return any("finding out" in (each.cause or "") for each in case.progress)


def at_once(*acts):
    """Whether each went through."""
    barrier = Barrier(len(acts))

    def attempt(act):
        barrier.wait()
        try:
            act()
        except Refusal:
            return False
        return True

    with ThreadPoolExecutor(len(acts)) as pool:
        return list(pool.map(attempt, acts))


def test_of_twenty_approvals_at_once_one_counts_and_the_record_shows_one_write(core, proxy, dag):
    *_, case = [core.ask(f"{dag} {DAY} -f") for _ in range(3)]
    people = [Person(f"U{number % 10}", f"person {number % 10}") for number in range(20)]

    assert sum(at_once(*(lambda each=each: core.approve(case, each) for each in people))) == 1

    case = core.wait(case)
    assert (dag.ran(), len(clears(proxy)), len(case.approvers)) == (ONCE, 1, 1)
    events = [event for each in core.cases.history(dag.id) for event in core.cases.events(each.id)]
    [wrote] = [each for each in events if each.detail.startswith("Cleared")]
    assert (wrote.plan_id, wrote.detail) == (case.id, f"Cleared 1 task in {dag} {DAY}: load.")


@on_3
def test_approve_against_cancel_has_one_winner(core, dag):
    case = core.ask(f"{dag} {DAY} -f")

    approved, cancelled = at_once(lambda: core.approve(case), lambda: core.desk.cancel(case.id, REQUESTER))

    assert approved != cancelled
    assert (core.wait(case).state, dag.ran()) == (
        (PlanState.FINISHED, ONCE) if approved else (PlanState.CANCELLED, [])
    )


def test_a_clear_that_happened_is_not_sent_again_whatever_the_reply(airflow, core, proxy):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01..2024-06-06", "failed")
    dag.fail("load")  # so that each is failed again, and a blind repeat would run it again
    clear = {"match": "clearTask", "write": True, "after": True}
    faults = [
        proxy.answer(504, nth=1, **clear),
        proxy.lose_reply("clearTask", write=True, nth=2),
        proxy.answer(200, body={"task_instances": []}, nth=3, **clear),
        proxy.answer(200, body=b"<html>", nth=4, **clear),
        proxy.answer(500, nth=5, **clear),
        proxy.answer(503, nth=6, **clear),
    ]

    case = core.run(f"{dag} 2024-06-01..2024-06-06 -f")

    assert all(fault.requests for fault in faults)
    assert dag.ran() == [(f"2024-06-0{day}", "load") for day in range(1, 7)]
    assert len(clears(proxy)) == 6
    assert [[(e.try_number, e.has_run) for e in each.endings] for each in case.progress] == [[(2, True)]] * 6


def test_a_reply_that_comes_too_late_is_recognised_by_what_airflow_shows(start_core, proxy, dag):
    core = start_core(url=proxy.url, timeout=6)
    fault = proxy.hold("clearTask", write=True, after=True)

    case = core.run(f"{dag} {DAY} -f")

    assert fault.requests
    assert (states(case), dag.ran(), len(clears(proxy))) == ([StepState.SUCCEEDED], ONCE, 1)


def test_a_request_that_may_be_in_flight_is_waited_for(airflow, core, proxy, dag):
    fault = proxy.answer(504, "clearTask", write=True)
    case = core.wait(core.approve(core.ask(f"{dag} {DAY} -f")), in_doubt)

    late = fault.wait()  # the gateway gave up on it, and Airflow gets to it only now
    airflow.rest("POST", f"/dags/{dag}/clearTaskInstances", late.body)

    assert (states(core.wait(case)), dag.ran(), clears(proxy)) == ([StepState.SUCCEEDED], ONCE, [])


def test_a_request_that_never_arrived_is_sent_again_only_once_it_cannot_be_in_flight(core, proxy, dag):
    proxy.drop("clearTask", write=True)
    case = core.wait(core.approve(core.ask(f"{dag} {DAY} -f")), in_doubt)
    proxy.call(lambda _: None, "taskInstances", write=False, nth=2).wait()
    assert clears(proxy) == []

    core.ahead = PAST_THE_HORIZON

    assert (states(core.wait(case)), dag.ran(), len(clears(proxy))) == ([StepState.SUCCEEDED], ONCE, 1)


def test_where_the_evidence_cannot_say_the_step_is_unknown_and_nothing_is_repeated(airflow, core, proxy, dag):
    proxy.drop("clearTask", write=True)
    case = core.wait(core.approve(core.ask(f"{dag} {DAY} -f")), in_doubt)
    airflow.sql("UPDATE task_instance SET state = 'success' WHERE dag_id = %s", [dag.id])

    core.ahead = PAST_THE_HORIZON

    [step] = core.wait(case).progress
    assert (step.state, dag.ran(), proxy.writes) == (StepState.UNKNOWN, [], [])
    assert "cannot tell whether Airflow took this write" in step.cause


@on_3
def test_a_clear_that_was_accepted_and_did_nothing_is_no_success(airflow, core, proxy):
    dag = airflow.add_dag("load")
    dag.seed(DAY, "success")
    proxy.answer(200, "clearTask", write=True, body={"task_instances": []})

    [step] = core.run(f"{dag} {DAY}").progress

    assert (step.state, step.endings, dag.ran()) == (StepState.FAILED, (), [])
    assert "cleared nothing" in step.cause


@on_3
def test_a_write_that_airflow_keeps_failing_is_given_up_after_five_tries(core, proxy, dag):
    fault = proxy.answer(500, "clearTask", write=True, times=None)

    [step] = core.run(f"{dag} {DAY} -f").progress

    assert (step.state, len(fault.requests), dag.ran()) == (StepState.LEFT_ALONE, 5, [])


@on_3
def test_a_write_that_is_turned_away_goes_when_airflow_takes_it(core, proxy, dag):
    proxy.answer(429, "clearTask", write=True, times=2)

    assert (states(core.run(f"{dag} {DAY} -f")), dag.ran()) == ([StepState.SUCCEEDED], ONCE)


def test_a_trigger_and_a_mark_whose_replies_are_lost_happen_once(airflow, core, proxy):
    marked, triggered = airflow.add_dags(airflow.spec("check >> load"), airflow.spec("load", schedule=None))
    marked.seed(DAY, {"check": "failed"})
    proxy.lose_reply(times=None)

    cases = [core.ask(f"mark success {marked} {DAY} --task check"), core.ask(f"trigger {triggered}")]
    ends = [states(core.wait(case)) for case in [core.approve(case) for case in cases]]

    assert ends == [[StepState.SUCCEEDED]] * 2
    assert (marked.ran(), [task for _, task in triggered.ran()]) == (ONCE, ["load"])
    writes = [(each.path, str(each.body)) for each in proxy.writes]
    assert len(writes) == len(set(writes))


@pytest.mark.airflow(major=2)
def test_a_mark_that_is_refused_halfway_is_not_reported_as_left_alone(airflow, core, proxy):
    dag = airflow.add_dag("a", "b")
    dag.seed(DAY, "failed")
    proxy.answer(400, nth=2, body={"detail": "no"})

    [step] = core.run(f"mark success {dag} {DAY} -f").progress

    assert sorted(dag.states()[DAY].values()) == ["failed", "success"]
    assert step.state is StepState.UNKNOWN
    assert "Only part" in step.cause


def test_a_run_that_someone_has_touched_since_the_card_is_left_alone(airflow, core, proxy):
    dag = airflow.add_dag("load")
    days = fixed, failed_again, running, untouched = [f"2024-06-0{day}" for day in range(1, 5)]
    dag.seed(days, "failed")
    case = core.ask(f"{dag} {fixed}..{untouched} -f")
    dag.fail("load", failed_again)
    dag.clear(fixed)
    dag.clear(failed_again)
    dag.wait_until_idle()
    dag.block("load", running)
    dag.clear(running)
    dag.wait_until_started("load", running)

    case = core.run(case)

    assert [each.cause for each in case.progress] == [
        "load has changed since the card: it was failed and is success.",
        "Someone has rerun load since the card, and it is failed again.",
        "load has changed since the card: it was failed and is running.",
        None,
    ]
    assert dag.ran() == [(day, "load") for day in days]
    assert [each.body["dag_run_id"] for each in clears(proxy)] == [dag.runs()[untouched]["run_id"]]


def test_a_command_sent_twice_and_approved_twice_runs_once(core, proxy, dag):
    dag.fail("load")
    first, second = core.ask(f"{dag} {DAY} -f"), core.ask(f"{dag} {DAY} -f")
    core.run(first)

    assert (states(core.run(second)), dag.ran(), len(clears(proxy))) == ([StepState.LEFT_ALONE], ONCE, 1)


def test_a_cancelled_expired_or_unknown_plan_runs_nothing(core, proxy, dag):
    cancelled, expired = core.ask(f"{dag} {DAY} -f"), core.ask(f"{dag} {DAY} -f")
    core.desk.cancel(cancelled.id, REQUESTER)
    core.ahead = timedelta(hours=1)

    for plan_id, words in [(cancelled.id, "was cancelled"), (expired.id, "expired"), ("0" * 12, "not know")]:
        with pytest.raises(Refusal, match=words):
            core.desk.approve(plan_id, APPROVER)

    core.close()
    assert (core.cases.count(PlanState.APPROVED), proxy.writes, dag.ran()) == (0, [], [])


@pytest.mark.airflow(since="3.1")  # 3.0 gives the same token to two logins within a second
@pytest.mark.parametrize("status", [401, 403])
def test_a_login_that_lapses_before_the_write_is_renewed_once(core, proxy, dag, status):
    case = core.ask(f"{dag} {DAY} -f")
    lapsed = proxy.requests[-1].headers["Authorization"]
    proxy.answer(
        status, lambda request: request.headers.get("Authorization") == lapsed, write=True, times=None
    )

    assert (states(core.run(case)), dag.ran(), len(clears(proxy))) == ([StepState.SUCCEEDED], ONCE, 1)
    assert sum(each.path == "/auth/token" for each in proxy.requests) == 2


def test_a_lasting_403_is_reported_as_a_missing_permission(core, proxy, dag):
    case = core.ask(f"{dag} {DAY} -f")
    proxy.answer(403, times=None)

    [step] = core.run(case).progress

    assert (step.state, dag.ran()) == (StepState.LEFT_ALONE, [])
    assert "lacks the permission" in step.cause


def test_a_login_that_stops_working_is_announced_and_the_work_goes_on_once_it_is_mended(core, proxy, dag):
    case = core.ask(f"{dag} {DAY} -f")
    proxy.answer(401, "/dags", times=None)

    def stalls(case):
        return [each.detail for each in core.cases.events(case.id) if each.happening is Happening.STALLED]

    [stall] = stalls(core.wait(core.approve(case), stalls))
    assert "could not log in" in stall
    proxy.heal()
    assert (states(core.wait(case)), dag.ran()) == ([StepState.SUCCEEDED], ONCE)
