"""How fast a plan is sent, when it stops to ask, and how little the bot asks of Airflow meanwhile."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from bot.airflow.http.client import READS_AT_ONCE
from bot.model.case import PlanState, StepState
from bot.sandbox.airflow.process import wait_for
from tests.support.core import REQUESTER

on_3 = pytest.mark.airflow(major=3)


@pytest.fixture
def calls_of(proxy):
    """The calls of one pass of a halted core's loop."""

    def calls(core):
        earlier = len(proxy.requests)
        rest = core.loop.advance()
        assert rest > 0, "The loop would not rest"
        return [each for each in proxy.requests[earlier:] if not each.path.endswith("/version")]

    return calls


def states(case):
    return [each.state for each in case.progress]


@on_3
def test_five_failed_runs_in_a_row_hold_the_plan_until_resume(airflow, core):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01..2024-06-07", "failed")
    dag.fail("load", "2024-06-01..2024-06-06")
    case = core.approve(core.ask(f"{dag} 2024-06-01..2024-06-07 -f --max-active 1"))

    case = core.wait(case, lambda case: case.state is not PlanState.APPROVED)
    assert (case.state, states(case)) == (PlanState.HELD, [StepState.FAILED] * 5 + [StepState.WAITING] * 2)
    assert "5 runs in a row have failed" in case.why

    core.desk.resume(case.id, REQUESTER)
    assert states(core.wait(case)) == [StepState.FAILED] * 6 + [StepState.SUCCEEDED]
    assert [each.logical_date.day for each in dag.executions()] == list(range(1, 8))


@on_3
def test_a_huge_rerun_is_counted_first_sent_at_the_pace_and_can_be_stopped(airflow, start_core, proxy):
    dag = airflow.add_dag("load", schedule="@hourly")
    dag.seed("2024-06-01..2024-06-10", "failed")
    dag.block("load")
    core = start_core(url=proxy.url, max_active=2)
    case = core.ask(f"{dag} 2023-06-01..2024-06-10 -f")
    assert len(case.plan.steps) == 240

    core.wait(core.approve(case), lambda case: states(case).count(StepState.SENT) == 2)
    proxy.call(lambda _: None, "taskInstances", nth=3).wait()
    core.desk.stop(case.id, REQUESTER)
    dag.release("load")

    assert states(core.wait(case)) == [StepState.SUCCEEDED] * 2 + [StepState.LEFT_ALONE] * 238
    assert dag.ran() == [("2024-06-01", "load"), ("2024-06-01T01:00", "load")]


def test_watching_makes_one_call_a_pass_however_many_runs_and_tasks(airflow, start_core, proxy, calls_of):
    dag = airflow.add_dag(f"first >> {', '.join(f't{number}' for number in range(60))}")
    dag.seed("2024-06-01..2024-06-03", {"first": "failed"})
    dag.block("first")
    core = start_core(url=proxy.url)
    case = core.approve(core.ask(f"{dag} 2024-06-01..2024-06-03 -f"))
    core.wait(case, lambda case: states(case) == [StepState.SENT] * 3)
    for day in (1, 2, 3):
        dag.wait_until_started("first", f"2024-06-0{day}")

    core.halt()

    assert [len(calls_of(core)) for _ in range(3)] == [1 if airflow.server.is_at_least("2.7") else 2] * 3


@on_3
def test_a_bot_with_nothing_to_send_or_watch_makes_no_call(airflow, start_core, proxy, calls_of):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01..2024-06-02", "failed")
    core = start_core(url=proxy.url)
    core.run(f"{dag} 2024-06-01 -f")
    core.halt()
    core.ask(f"{dag} 2024-06-01")
    core.approve(core.ask(f"{dag} 2024-06-02 -f"))
    core.ask("freeze")
    core.ahead = timedelta(minutes=10)
    earlier = len(proxy.requests)

    calls_of(core)

    assert proxy.requests[earlier:] == []


@on_3
def test_a_dag_that_stays_paused_is_looked_at_less_and_less(airflow, start_core, proxy, calls_of):
    dag = airflow.add_dag("load", paused=True)
    dag.seed("2024-06-01..2024-06-20", "failed")
    core = start_core(url=proxy.url)
    core.halt()
    core.approve(core.ask(f"{dag} 2024-06 -f"))
    assert len(calls_of(core)) == 1
    core.ahead = timedelta(hours=1)
    assert len(calls_of(core)) == 1

    core.ahead += timedelta(seconds=5)
    assert calls_of(core) == []
    core.ahead += timedelta(seconds=30)
    assert len(calls_of(core)) == 1


@on_3
def test_a_burst_of_reads_leaves_airflow_room_and_holds_up_no_write(airflow, start_core, proxy):
    dag = airflow.add_dag()
    client = start_core(url=proxy.url).desk.airflows.servers["prod"].connect()
    client.dag(dag.id)
    held = proxy.hold("/details", times=None)

    with ThreadPoolExecutor(20) as pool:
        reads = [pool.submit(client.dag, dag.id) for _ in range(20)]
        wait_for("the reads", lambda: len(held.requests) >= READS_AT_ONCE, 60)
        client.set_paused(dag.id, True)
        at_once = len(held.requests)
        held.release()

    assert (at_once, [each.result().is_paused for each in reads]) == (READS_AT_ONCE, [True] * 20)
