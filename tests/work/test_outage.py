"""The warehouse was down. RERUN_BOT_TEST_OUTAGE_DAGS=200 plays it at full size."""

import os
from datetime import UTC, datetime, timedelta
from time import monotonic

import pytest

from bot.model.case import PlanState, StepState
from tests.support.core import listed, offer, offers, said
from tests.support.runbooks import runbook
from tests.support.spec import task

DAGS = int(os.environ.get("RERUN_BOT_TEST_OUTAGE_DAGS", 20))
NOW = datetime.now(UTC)
NIGHT = NOW.replace(hour=2, minute=0, second=0, microsecond=0) - timedelta(days=NOW.hour < 2)
LAST_HOUR = NOW - timedelta(minutes=50)


def most_at_once(dags):
    """How many runs had a body at work, or were between two of their bodies, at the same moment."""
    spans = {}
    for dag in dags:
        for body in dag.executions():
            start, end = spans.get((dag.id, body.run_id), (body.start, body.end))
            spans[dag.id, body.run_id] = min(start, body.start), max(end, body.end)
    return max(sum(start <= moment < end for start, end in spans.values()) for moment, _ in spans.values())


def test_one_command_repairs_what_failed_in_the_window_at_its_pace(airflow, core, record_property):
    tag = airflow.unique("warehouse")
    specs = [airflow.spec("extract >> load >> publish", tags=[tag]) for _ in range(DAGS)]
    untagged, *dags = airflow.add_dags(airflow.spec("load"), *specs)
    core.ahead = max(timedelta(), NIGHT + timedelta(hours=2) - core.clock())
    during = NIGHT + timedelta(minutes=30)
    for number, dag in enumerate(dags):
        dag.seed(f"2024-06-{number % 9 + 2:02}", {"load": "failed"}, ended=during)
    dags[0].seed("2024-06-01", {"load": "failed"}, ended=NIGHT - timedelta(minutes=5))
    untagged.seed("2024-06-02", "failed", ended=during)
    [command] = runbook("The warehouse", warehouse=tag, **{"3": 3 if DAGS <= 20 else 20})

    began = monotonic()
    case = core.ask(command)
    record_property("seconds to the card", monotonic() - began)
    assert case.plan.dag_ids[0] in {dag.id for dag in dags[::9]}, "oldest first"
    case = core.wait(core.approve(case), seconds=1800)
    record_property("seconds to all green", (case.ended - case.approved).total_seconds())
    record_property("most runs at once", most_at_once(dags))

    for number, dag in enumerate(dags):
        day = f"2024-06-{number % 9 + 2:02}"
        assert dag.ran() == [(day, "load"), (day, "publish")]
    assert untagged.ran() == []
    assert {each.state for each in case.progress} == {StepState.SUCCEEDED}
    assert 1 < most_at_once(dags) <= case.plan.max_active
    [trial] = [dag for dag in dags if dag.id == case.plan.dag_ids[0]]
    assert trial.executions()[-1].end < min(dag.executions()[0].start for dag in dags if dag is not trial)
    dates = [step.runs[0].date for step in case.plan.steps]
    starts = [each.started for each in case.progress]
    assert (dates, starts) == (sorted(dates), sorted(starts))


@pytest.mark.airflow(major=3)
def test_a_failed_trial_sends_nothing_more_and_retry_remaining_finishes_the_job(airflow, core):
    first, second = airflow.add_dags(airflow.spec("load >> publish"), airflow.spec("load", "other"))
    first.seed("2024-06-01", {"load": "failed"}, ended=LAST_HOUR)
    second.seed("2024-06-02", {"load": "failed"}, ended=LAST_HOUR)
    first.fail("load")

    case = core.run(f"{airflow.prefix}* --failed-since 2h --trial")
    assert case.state is PlanState.FINISHED
    assert [each.state for each in case.progress] == [StepState.FAILED, StepState.LEFT_ALONE]
    assert "trial run" in case.progress[1].cause
    assert second.ran() == []

    first.succeed("load")
    core.ahead = timedelta(hours=3)  # by now the window has moved past those failures
    core.run(core.retry(case))
    assert first.ran() == [("2024-06-01", "load"), ("2024-06-01", "load"), ("2024-06-01", "publish")]
    assert second.ran() == [("2024-06-02", "load")]


def test_the_window_is_narrowed_by_glob_pattern_owner_pool_and_exclusion(airflow, core):
    pool, owner = airflow.add_pool(4), airflow.unique("bo")
    pooled, owned, longer = airflow.add_dags(
        airflow.spec(task("load", pool=pool), "load >> publish", "other", name="sales_eu"),
        airflow.spec("load", name="sales_us", owner=owner),
        airflow.spec("load", name="stock", owner=f"{owner}b"),
    )
    for dag in (pooled, owned, longer):
        dag.seed(
            "2024-06-01", {name: "failed" for name in dag.spec.tasks if name != "publish"}, ended=LAST_HOUR
        )

    def selected(options):
        plan = core.ask(f"--failed-since 2h {options}").plan
        return sorted(
            (step.dag_id.removeprefix(airflow.prefix), task.task_id) for step, _, task in plan.tasks()
        )

    everything = f"{airflow.prefix}*"
    assert {dag for dag, _ in selected(f"{airflow.prefix}sales_*")} == {"sales_eu", "sales_us"}
    assert selected(f"-R '^{airflow.prefix}s.*k$'") == [("stock", "load")]
    assert selected(f"--owner {owner}") == [("sales_us", "load")]
    assert selected(f"--in-pool {pool}") == [("sales_eu", "load"), ("sales_eu", "publish")]
    assert selected(f"{everything} --exclude-dag {airflow.prefix}sales_*") == [("stock", "load")]
    assert "matches no DAG" in core.refusal(f"--failed-since 2h --exclude-dag {airflow.prefix}sails").message
    assert "No task failed" in said(core.ask(f"{everything} --failed-since 10m"))


def test_a_plan_over_two_rules_offers_to_split_and_names_the_dags_it_may_not_touch(airflow, start_core):
    finance, sales, locked = airflow.add_dags(
        *(airflow.spec("load", name=n) for n in ("finance", "sales", "x"))
    )
    for dag in (finance, sales, locked):
        dag.seed("2024-06-01", "failed", ended=LAST_HOUR)
    core = start_core({"dags": finance.id, "approvals": 2}, {"dags": locked.id, "requesters": ["UOTHER"]})

    case = core.ask(f"{airflow.prefix}* --failed-since 2h")
    assert sorted(case.plan.dag_ids) == [finance.id, sales.id]
    assert f"Left out {locked}. You may not ask" in said(case)
    assert len(offers(case)) == 2
    for dag in (finance, sales):
        part = core.ask(offer(case, dag.id))
        assert (part.plan.dag_ids, listed(part)) == ([dag.id], [("2024-06-01", "load")])


def test_many_dags_share_their_lists_and_cost_only_their_own_graphs(airflow, start_core, proxy):
    dags = airflow.add_dags(*(airflow.spec("a >> b") for _ in range(6)))
    for number, dag in enumerate(dags):
        dag.seed("2024-05-20..2024-05-31")
        dag.seed("2024-06-01", {"ab"[number % 2]: "failed"})
    core = start_core(url=proxy.url)

    case = core.ask(f"{airflow.prefix}* 2024-06-01 --only-failed")

    assert [(step.dag_id, task.task_id) for step, _, task in case.plan.tasks()] == [
        (dag.id, name) for number, dag in enumerate(dags) for name in "ab"[number % 2 :]
    ]
    shared = [each for each in proxy.requests if each.path.endswith(("/list", "/assets", "/datasets"))]
    assert len(shared) == 4 or not airflow.server.is_at_least("3.3" if airflow.major == 3 else "2.10.3")
