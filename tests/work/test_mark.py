"""Marking tasks: what is marked, what then runs, and how the run ends."""

import pytest

from bot.model.plan import Effect
from tests.support.core import listed, said
from tests.support.proof import final_states, names, proved
from tests.support.spec import task

DAY = "2024-06-01"


@pytest.fixture
def core(airflow, start_core):
    return start_core({"dags": f"{airflow.prefix}*", "timezone": "UTC", "protect": ["send*"]})


def marked(case):
    return [name for _, name in listed(case, lambda task: task.effect is Effect.MARK)]


def test_marking_a_failed_task_lists_and_runs_what_it_blocked(airflow, core):
    dag = airflow.add_dag("check >> publish", "side")
    dag.seed(DAY, {"check": "failed", "side": "skipped"})
    case = core.ask(f"mark success {dag} {DAY} --task check")
    assert marked(case) == ["check"]
    assert "Will also run 1 task: publish" in said(case)
    assert names(dag, proved(core, dag, case)) == [(DAY, "publish")]
    assert dag.states()[DAY] == {"check": "success", "publish": "success", "side": "skipped"}
    assert final_states(dag) == {DAY: "success"}


def test_marking_all_the_failed_runs_nothing_and_turns_the_run_green(airflow, core):
    dag = airflow.add_dag("check >> publish >> last", "side")
    dag.seed(DAY, {"check": "failed", "side": "skipped"})
    assert marked(core.ask(f"mark success {dag} {DAY}")) == ["check", "last", "publish", "side"]
    assert not proved(core, dag, f"mark success {dag} {DAY} --only-failed")
    assert dag.states()[DAY] == dict.fromkeys(["check", "publish", "last"], "success") | {"side": "skipped"}
    assert final_states(dag) == {DAY: "success"}
    assert not core.ask(f"mark success {dag} {DAY} --task check").plan.steps


def test_marking_failed_turns_the_run_red(airflow, core):
    dag = airflow.add_dag("a >> b >> c")
    dag.seed(DAY)
    case = core.ask(f"mark failed {dag} {DAY} --task b --downstream")
    assert "Overwrites 2 successes" in said(case)
    assert not proved(core, dag, case)
    assert dag.states()[DAY] == {"a": "success", "b": "failed", "c": "failed"}
    assert final_states(dag) == {DAY: "failed"}


@pytest.mark.airflow(since="2.7")
def test_marking_skipped_skips_what_follows_and_lists_what_runs_anyway(airflow, core):
    dag = airflow.add_dag("a >> b", task("tidy", after="a", trigger_rule="none_failed"))
    dag.seed(DAY, {"a": "failed", "tidy": "upstream_failed"})
    case = core.ask(f"mark skipped {dag} {DAY} --task a")
    assert "Will be skipped because a is marked skipped: b" in said(case)
    assert names(dag, proved(core, dag, case)) == [(DAY, "tidy")]
    assert dag.states()[DAY] == {"a": "skipped", "b": "skipped", "tidy": "success"}
    assert final_states(dag) == {DAY: "success"}


def test_marking_one_index_leaves_the_other_failed_one(airflow, core):
    dag = airflow.add_dag(task("load", mapped=3))
    dag.seed(DAY, {"load": ["failed", "success", "failed"]})
    case = core.ask(f"mark success {dag} {DAY} --task load[0]")
    assert not proved(core, dag, case)
    assert dag.states()[DAY] == {"load[0]": "success", "load[1]": "success", "load[2]": "failed"}
    assert final_states(dag) == {DAY: "failed"}
    assert "still failed" in core.cases.get(case.id).progress[0].cause


def test_a_mark_that_would_run_a_protected_task_again_is_refused(airflow, core):
    dag = airflow.add_dag("check >> send")
    dag.seed(DAY, {"check": "failed", "send": "failed"}, earlier={"send": ["success"]})
    assert "protects" in core.refusal(f"mark success {dag} {DAY} --task check").message


def test_a_mark_that_gets_an_error_for_an_answer_still_runs_what_follows_once(airflow, proxy, start_core):
    dag = airflow.add_dag("a, b >> c")
    dag.seed(DAY, {"a": "failed", "b": "failed"})
    core = start_core(url=proxy.url, timezone="UTC")
    lost = proxy.answer(500, after=True)
    assert names(dag, proved(core, dag, f"mark success {dag} {DAY} --state failed")) == [(DAY, "c")]
    assert lost.requests


def test_on_a_paused_dag_the_card_says_when_the_runs_own_state_follows(airflow, core):
    dag = airflow.add_dag(paused=True)
    dag.seed(DAY, "failed")
    case = core.ask(f"mark success {dag} {DAY}")
    assert "own state follows once" in said(case)
    assert not proved(core, dag, case)
    dag.set_paused(False)
    assert final_states(dag) == {DAY: "success"}
    assert not dag.ran()


@pytest.mark.airflow(major=2)
def test_the_card_says_that_a_run_backfilled_by_the_cli_keeps_its_state(airflow, core):
    dag = airflow.add_dag("a >> b")
    dag.seed(DAY, {"a": "failed"}, run_type="backfill")
    assert "Mark those too" in said(core.ask(f"mark success {dag} {DAY} --task a"))
    case = core.ask(f"mark success {dag} {DAY}")
    assert "keeps its own state" in said(case)
    assert not proved(core, dag, case)
    assert dag.states()[DAY] == {"a": "success", "b": "success"}
    assert "outside this plan" not in (core.cases.get(case.id).progress[0].cause or "")
