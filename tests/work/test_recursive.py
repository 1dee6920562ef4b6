"""Dependent DAGs: what is followed, in which order, and what Airflow starts by itself."""

import re
from itertools import pairwise

import pytest

from bot.model.case import StepState
from bot.model.dag import LinkKind
from tests.support.core import listed, offer, said
from tests.support.runbooks import runbook
from tests.support.spec import task


def feeds(*dags, **last):
    """The rules for a chain of DAGs."""
    rules = [{"dags": dag.id, "feeds": [fed.id]} for dag, fed in pairwise(dags)]
    return [*rules, {"dags": dags[-1].id, **last}]


def test_resent_days_flow_through_the_chain_once_and_in_order_and_no_invoice_is_sent_again(
    airflow, start_core
):
    ingest, marts, report = airflow.add_dags(
        airflow.spec("fetch", schedule="0 0,12 * * *"),
        airflow.spec("build", zone="Asia/Tokyo"),
        airflow.spec("render >> send_invoice", schedule="@monthly", zone="Asia/Tokyo"),
    )
    ingest.seed("2024-05-30..2024-06-13")
    marts.seed("2024-05-30..2024-06-13")
    report.seed("2024-05-01..2024-07-01")
    rules = feeds(ingest, marts, report, protect=["send_*"])
    core = start_core(rules[0] | {"timezone": "UTC"}, *rules[1:])
    [command] = runbook("A vendor", ingest=ingest)

    case = core.ask(command)
    assert [(link.source, link.kind) for link in case.plan.links] == [
        (ingest.id, "feeds"),
        (marts.id, "feeds"),
    ]
    assert re.search(r"In \w+: Left out send_invoice", said(case))
    assert ("has no length" in said(case)) == (airflow.major == 3)
    case = core.run(case)

    # Ten UTC days touch eleven Tokyo days.
    assert len(set(ingest.ran())) == len(ingest.ran()) == 20
    assert marts.ran() == [(f"2024-06-{day:02}", "build") for day in range(1, 12)]
    assert report.ran() == [("2024-06-01", "render")]
    for build in marts.executions():
        hours = {
            (fetch.logical_date - build.logical_date).total_seconds() / 3600: fetch
            for fetch in ingest.executions()
        }
        inputs = [fetch for offset, fetch in hours.items() if -12 < offset < 24]
        assert max(fetch.end for fetch in inputs) < build.start
    assert max(build.end for build in marts.executions()) < report.executions()[0].start


@pytest.mark.airflow(major=3)
def test_a_failure_holds_its_dependants_and_nothing_else_until_retry_remaining(airflow, start_core):
    ingest, marts = airflow.add_dags(airflow.spec("fetch"), airflow.spec("build"))
    for dag in (ingest, marts):
        dag.seed("2024-06-01..2024-06-02")
    ingest.fail(on="2024-06-01")
    core = start_core(*feeds(ingest, marts))

    case = core.run(f"{ingest} 2024-06-01..2024-06-02 --task fetch --recursive")
    assert marts.ran() == [("2024-06-02", "build")]
    [held] = [each for each in case.progress if each.state is StepState.LEFT_ALONE]
    assert f"{ingest} of 2024-06-01" in held.cause

    ingest.succeed(on="2024-06-01")
    core.run(core.retry(case))
    assert marts.ran() == [("2024-06-01", "build"), ("2024-06-02", "build")]
    assert len(ingest.ran()) == 3
    assert ingest.executions()[-1].end < marts.executions()[-1].start


def test_a_chain_stops_at_a_cycle_a_forbidden_dag_or_a_failed_input(airflow, start_core):
    daily, monthly = airflow.add_dags(airflow.spec("a"), airflow.spec("b", schedule="@monthly"))
    daily.seed("2024-06-01")
    daily.seed("2024-06-20", "failed")
    monthly.seed("2024-06-01")
    command = f"{daily} 2024-06-01 --recursive"

    core = start_core(*feeds(daily, monthly))
    case = core.ask(command)
    assert case.plan.dag_ids == [daily.id]
    assert f"{daily} of 2024-06-20, has not succeeded" in said(case)
    assert core.ask(f"{daily} 2024-06 --recursive").plan.dag_ids == [daily.id, monthly.id]
    core.close()

    core = start_core(*feeds(daily, monthly, feeds=[daily.id]))
    assert f"{daily} → {monthly}" in core.refusal(command).message
    core.close()

    core = start_core(*feeds(daily, monthly, requesters=["UOTHER"]))
    refusal = core.refusal(command)
    assert f"You may not ask for changes to {monthly}" in refusal.message
    assert core.ask(offer(refusal, "Leave")).plan.dag_ids == [daily.id]


def test_another_dag_is_touched_only_with_recursive_and_then_it_is_on_the_card(airflow, core):
    parent_id, child_id = airflow.unique("parent"), airflow.unique("child")
    marker = task("marker", kind="marker", after="a", external_dag_id=child_id, external_task_id="wait")
    sensor = task("wait", kind="sensor", external_dag_id=parent_id, external_task_id="a", poke_interval=1)
    parent, child = airflow.add_dags(
        airflow.spec("a", marker, name="parent", schedule=None),
        airflow.spec(sensor, "wait >> b", name="child", schedule=None),
    )
    for dag in (parent, child):
        dag.trigger("2024-06-01T00:00")
        dag.wait_until_idle()

    before = child.runs()
    case = core.run(f"{parent} 2024-06-01")
    assert f"feeds {child if airflow.major == 2 else 'the DAG that marker points at'}, which" in said(case)
    assert (child.runs(), len(child.ran())) == (before, 2)

    case = core.run(core.ask(offer(case, "what it feeds")))
    assert LinkKind.SENSOR in {link.kind for link in case.plan.links}
    assert [each.name for each in child.executions()] == ["wait", "b", "wait", "b"]
    assert parent.executions()[-1].end < child.executions()[2].start


def test_a_consumer_that_airflow_starts_by_itself_is_named_and_not_started_twice(airflow, start_core):
    asset = f"file:///{airflow.unique('asset')}"
    producer, consumer = airflow.add_dags(
        airflow.spec(task("write", outlets=[asset])), airflow.spec("send", schedule=[asset])
    )
    producer.seed("2024-06-01")
    consumer.seed("2024-06-01T05:00")
    core = start_core(*feeds(producer, consumer))
    assert f"Starts new runs of {consumer}" in said(core.ask(f"{producer} 2024-06-01"))

    case = core.run(f"{producer} 2024-06-01 --recursive")
    assert (case.plan.dag_ids, listed(case)) == ([producer.id], [("2024-06-01", "write")])
    consumer.wait_until_started("send")
    consumer.wait_until_idle()
    assert len(consumer.ran()) == 1
    core.close()

    core = start_core({"dags": consumer.id, "protect": ["send"]})
    assert "protected task send" in core.refusal(f"{producer} 2024-06-01").message


def test_a_rerun_trigger_task_is_flagged_with_the_dag_that_it_starts(airflow, core):
    child_id = airflow.unique("child")
    parent, child = airflow.add_dags(
        airflow.spec(task("start", kind="trigger", trigger_dag_id=child_id), schedule=None),
        airflow.spec("b", name="child", schedule=None),
    )
    parent.trigger("2024-06-01T00:00")
    parent.wait_until_idle()

    case = core.ask(f"{parent} 2024-06-01 --recursive")
    assert case.plan.dag_ids == [parent.id]
    assert f"start triggers {child}, whose tasks are not on this card" in said(case)
    assert "may start nothing" in said(case)
    assert offer(case, child.id).request.dag == child.id
