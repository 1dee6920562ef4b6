"""Manual runs: one for now, or one for each day."""

import pendulum
import pytest

from bot.sandbox.airflow.server import RestError
from tests.support.core import listed, offer, said
from tests.support.proof import final_states, names, proved, steps


@pytest.fixture
def core(airflow, proxy, start_core):
    return start_core(
        {"dags": f"{airflow.prefix}*", "timezone": "Asia/Tokyo", "protect": ["send*"]}, url=proxy.url
    )


def add_dag(airflow, *parts, **options):
    return airflow.add_dag(*parts, **{"schedule": None, "zone": "Asia/Tokyo"} | options)


def test_a_pasted_trigger_makes_one_run_with_its_conf_although_the_reply_is_lost(airflow, proxy, core):
    dag = add_dag(airflow, params={"limit": {"default": 1, "type": "integer"}})
    assert '"limit"' in core.refusal(f"""trigger {dag} --conf '{{"limit": "many"}}'""").message
    proxy.lose_reply()
    assert steps(core.run(f"""airflow dags trigger {dag} --conf '{{"limit": 5}}'""")) == ["succeeded"]
    assert [each.conf for each in dag.executions()] == [{"limit": 5}]
    assert len(proxy.writes) == 1


def test_a_request_that_arrives_after_its_repeat_makes_no_second_run(airflow, proxy, start_core):
    core, dag = start_core(url=proxy.url), add_dag(airflow)
    first = proxy.answer(500)
    assert steps(core.run(f"trigger {dag}")) == ["succeeded"]
    with pytest.raises(RestError, match="409"):
        airflow.rest("POST", f"/dags/{dag}/dagRuns", first.wait().body)
    assert len(dag.ran()) == 1


def test_each_day_without_a_run_gets_one_dated_its_midnight(airflow, core):
    dag = add_dag(airflow)
    dag.seed("2024-06-02T10:30")
    case = core.ask(f"trigger {dag} 2024-06-01..2024-06-03")
    assert "Leaves 2024-06-02 10:30: no date gets a second run" in said(case)
    assert names(dag, proved(core, dag, case)) == [("2024-06-01", "a"), ("2024-06-03", "a")]
    again = core.ask(f"trigger {dag} 2024-06-01")
    assert not again.plan.steps
    assert listed(core.ask(offer(again, "Rerun instead"))) == [("2024-06-01", "a")]


def test_days_that_are_yet_to_come_are_left_and_named(airflow, core):
    dag, tomorrow = add_dag(airflow), f"{pendulum.tomorrow('Asia/Tokyo'):%Y-%m-%d}"
    case = core.ask(f"trigger {dag} today..{tomorrow}")
    assert len(case.plan.steps) == 1
    assert f"Leaves {tomorrow}" in said(case)


def test_dates_of_a_schedule_are_for_backfill(airflow, core):
    dag = add_dag(airflow, schedule="@daily")
    refusal = core.refusal(f"trigger {dag} 2024-06-01")
    assert offer(refusal, "Backfill").request.verb == "backfill"
    assert not offer(refusal, "now").request.when


def test_a_protected_task_is_skipped_in_a_triggered_run(airflow, core):
    dag, only = add_dag(airflow, "load >> send"), add_dag(airflow, "send")
    case = core.ask(f"trigger {dag}")
    assert "Skips send" in said(case)
    assert steps(core.run(case)) == ["succeeded"]
    assert [each.name for each in dag.executions()] == ["load"]
    assert not dag.is_paused
    assert "protects" in core.refusal(f"trigger {only}").message


def test_a_run_that_would_have_no_tasks_is_never_made(airflow, core):
    dag = add_dag(airflow, start="2024-06-10")
    assert "would run no task" in core.refusal(f"trigger {dag} 2024-06-01").message
    case = core.ask(f"trigger {dag} 2024-06-11")
    dag.change(start="2024-07-01")
    assert "would lack a" in core.run(case).progress[0].cause
    assert not dag.runs()


def test_a_run_that_turns_out_to_have_no_tasks_is_no_success(airflow, proxy, core):
    dag = add_dag(airflow)
    proxy.call(lambda _: dag.change(start="2024-07-01"))
    [step] = core.run(f"trigger {dag} 2024-06-01").progress
    assert (step.state, final_states(dag)) == ("failed", {"2024-06-01": "success"})
    assert "nothing ran" in step.cause


def test_before_the_start_date_only_an_undated_run_can_be_triggered(airflow, core):
    dag = add_dag(airflow, start=pendulum.now().add(days=2))
    if airflow.major == 2:
        assert "outside the DAG's start and end dates" in core.refusal(f"trigger {dag}").message
    else:
        assert steps(core.run(f"trigger {dag}")) == ["succeeded"]
        assert len(dag.ran()) == 1
