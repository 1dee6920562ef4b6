"""Pausing, and unpausing with a count of the runs that it starts."""

import re
from datetime import timedelta

import pendulum
import pytest

from bot.model.request import Refusal
from bot.sandbox.airflow.process import wait_for
from tests.support.core import offer, said
from tests.support.proof import steps
from tests.support.spec import task


@pytest.fixture
def core(start_core):
    return start_core(timezone="UTC")


def counted_on(case):
    """The runs that the card says will start or go on."""
    return sum(
        int(count.replace(",", "")) for count in re.findall(r"(?:Starts|Resumes) ([\d,]+)", said(case))
    )


def wait_until_caught_up(airflow, dag):
    due = "SELECT 1 FROM dag WHERE dag_id = %s AND next_dagrun_data_interval_end <= now()"
    wait_for("the scheduler to catch up", lambda: not airflow.sql(due, [dag.id]))
    dag.wait_until_idle()


def test_the_requester_pauses_alone_and_is_told_what_it_holds_up(airflow, core):
    dag = airflow.add_dag()
    dag.block()
    dag.trigger("2024-06-01")
    dag.wait_until_started("a")
    case = core.ask(f"pause {dag}")
    assert f"Holds up 1 run of {dag}: 2024-06-01" in said(case)
    assert steps(core.wait(core.approve(case, case.requester))) == ["succeeded"]
    assert dag.is_paused
    again = core.ask(f"pause {dag}")
    assert (again.plan.steps, said(again)) == ((), f"{dag} is paused already.")


def test_an_unpause_needs_another_person_and_is_left_if_someone_was_quicker(airflow, core):
    dag = airflow.add_dag(paused=True)
    case = core.ask(f"unpause {dag}")
    assert "No scheduled run" in said(case)
    with pytest.raises(Refusal):
        core.approve(case, case.requester)
    dag.set_paused(False)
    assert steps(core.run(case)) == ["left alone"]


def test_an_unpause_counts_the_runs_that_the_scheduler_then_starts(airflow, core):
    # The ticks are half a day from now, so that none falls within the test.
    start = pendulum.now("UTC").start_of("hour").subtract(days=3, hours=12)
    cron = f"0 {start.hour} * * *"
    kinds = [
        {"schedule": cron, "timetable": "interval", "catchup": True},
        {"schedule": cron, "timetable": "trigger", "catchup": True},
        {"schedule": cron, "timetable": "interval", "catchup": False},
        {"schedule": cron, "catchup": False},
        {"schedule": timedelta(days=1), "timetable": "interval", "catchup": True},
        {"schedule": cron, "timetable": "interval", "catchup": True, "end": start.add(days=1)},
        {"schedule": "@once"},
    ]
    same = {"start": start, "end": None, "paused": True}
    dags = airflow.add_dags(*(airflow.spec(task("a", kind="empty"), **same | kind) for kind in kinds))
    [finished] = dags[0].seed(start.add(days=1), run_type="manual")  # in place of one catch-up run
    dags[0].trigger(start.add(hours=5))
    cases = [core.ask(f"unpause {dag}") for dag in dags]
    for case in cases:
        core.approve(case)
    for dag, case in zip(dags, cases, strict=True):
        assert steps(core.wait(case)) == ["succeeded"]
        wait_until_caught_up(airflow, dag)
    started = [sum(run["run_id"] != finished for run in dag.runs().values()) for dag in dags]
    assert [counted_on(case) for case in cases] == started == [3, 4, 1, 1, 3, 2, 1]


def test_a_month_of_hourly_catch_up_is_counted_with_the_way_round_it(airflow, core):
    now = pendulum.now("UTC").start_of("hour")
    options = {"timetable": "interval", "start": now.subtract(days=31), "end": now.subtract(days=1, hours=1)}
    dag = airflow.add_dag(schedule="@hourly", catchup=True, paused=True, **options)
    text = said(core.ask(f"unpause {dag}"))
    assert "Starts 720 catch-up runs" in text
    assert "catchup=False" in text


def test_queued_runs_can_be_failed_before_an_unpause_starts_them(airflow, core):
    dag = airflow.add_dag("a >> b", paused=True)
    dag.trigger("2024-06-01")
    case = core.ask(f"unpause {dag}")
    assert f"Resumes 1 unfinished run of {dag}: 2024-06-01" in said(case)
    assert steps(core.run(offer(case, "Fail"))) == ["succeeded"]
    assert steps(core.run(case)) == ["succeeded"]
    dag.wait_until_idle()
    assert (dag.run_states(), dag.ran()) == ({"2024-06-01": "failed"}, [])
