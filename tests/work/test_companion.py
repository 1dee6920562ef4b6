"""Airflow 2's own backfill, run by the companion DAG."""

from datetime import timedelta

import pytest

from bot.model.case import Happening
from bot.sandbox.airflow.process import wait_for
from bot.sandbox.airflow.server import RestError, write_whole
from bot.work.advance.companion import COMPANION
from tests.support.companion import hide_companion, install_companion
from tests.support.core import listed, said
from tests.support.proof import names, proved, steps
from tests.support.spec import task

pytestmark = pytest.mark.airflow(major=2)

DAY = "2024-06-01"
LATER = "2024-07-01"  # a start date that only the companion can go before
# For the end of a DAG's file, which Airflow's backfill imports. It dies as it does on a database deadlock.
CRASH = """
import pathlib, sys
if "backfill" in sys.argv:
    from airflow.jobs.backfill_job_runner import BackfillJobRunner
    def crash(self, status):
        if status.succeeded and (status.to_run or status.running):
            pathlib.Path({trace!r}).touch()
            raise RuntimeError("deadlock detected")
    if not pathlib.Path({trace!r}).exists():
        BackfillJobRunner._log_progress = crash
"""
NEVER_STARTS = """
import os, sys
if "backfill" in sys.argv:
    os.write(2, b"lost the connection")
    os._exit(1)
"""


@pytest.fixture
def core(airflow, proxy, start_core):
    install_companion(airflow)
    return start_core({"dags": f"{airflow.prefix}*", "timezone": "UTC"}, {"dags": COMPANION}, url=proxy.url)


def spoil(dag, code):
    file = dag.server.dags_folder / dag.file
    write_whole(file, file.read_text() + code)


def stalls(core, case):
    return [each.detail for each in core.cases.events(case.id) if each.happening is Happening.STALLED]


def test_a_run_that_the_cli_backfilled_reruns_with_its_conf_kept(airflow, core):
    dag = airflow.add_dag("a >> b >> c", "other")
    dag.seed(DAY, {"b": "failed", "other": "failed"}, run_type="backfill", conf={"client": "A"})
    case = core.ask(f"{dag} {DAY} --task b --downstream")
    assert [(each.name, each.conf) for each in proved(core, dag, case)] == [
        ("b", {"client": "A"}),
        ("c", {"client": "A"}),
    ]
    assert dag.runs()[DAY]["conf"]
    assert "as a success, although other is failed" in core.cases.get(case.id).progress[0].cause


def test_without_it_such_a_run_is_left_alone_with_the_cli_line(airflow, proxy, core):
    hide_companion(proxy)
    dag = airflow.add_dag()
    dag.seed(DAY, "failed", run_type="backfill")
    dag.seed("2024-06-02", "failed")
    case = core.ask(f"{dag} {DAY}..2024-06-02 --only-failed")
    assert f"--rerun-failed-tasks {dag}" in said(case)
    assert names(dag, proved(core, dag, case)) == [("2024-06-02", "a")]
    assert dag.states()[DAY] == {"a": "failed"}


def test_a_backfilled_run_that_someone_cleared_in_vain_can_be_run(airflow, core):
    dag = airflow.add_dag()
    dag.seed(DAY, "failed", run_type="backfill")
    dag.clear(DAY)
    assert listed(core.ask(f"{dag} {DAY}")) == [(DAY, "a")]
    assert names(dag, proved(core, dag, f"backfill {dag} {DAY}")) == [(DAY, "a")]


def test_chosen_tasks_keep_their_order_and_get_the_conf_as_typed(airflow, core):
    dag = airflow.add_dag("g.a >> b >> c", "gxa", start=LATER)
    conf = """--conf '{"note": "$(id); {{ ds }}"}'"""
    first, second = proved(core, dag, f"backfill {dag} {DAY} --task g.a --task b -i {conf}")
    assert (first.name, second.name) == ("g.a", "b")
    assert first.end <= second.start
    assert first.conf == {"note": "$(id); {{ ds }}"}
    assert "would not wait for b" in core.refusal(f"backfill {dag} 2024-06-02 --exclude g.a").message


def test_a_backfill_that_crashes_is_tried_again_and_runs_nothing_twice(airflow, core, tmp_path):
    dag = airflow.add_dag("a >> b >> c", start=LATER)
    spoil(dag, CRASH.format(trace=str(tmp_path / "crashed")))
    assert [each.name for each in proved(core, dag, f"backfill {dag} {DAY}")] == ["a", "b", "c"]
    assert (tmp_path / "crashed").exists()


def test_a_task_mapped_over_a_result_runs_each_index_once(airflow, core):
    dag = airflow.add_dag(task("list", items=2), task("each", mapped="list"), start=LATER)
    assert steps(core.run(f"backfill {dag} {DAY}")) == ["succeeded"]
    assert dag.ran() == [(DAY, "each[0]"), (DAY, "each[1]"), (DAY, "list")]


def test_a_backfill_that_keeps_crashing_fails_the_plan_and_leaves_it_to_retry(airflow, core):
    dag = airflow.add_dag("a >> b")
    dag.seed(DAY, {"a": "failed"}, run_type="backfill")
    spoil(dag, NEVER_STARTS)
    case = core.run(f"{dag} {DAY} --only-failed")
    assert steps(case) == ["failed"]
    assert "without running a and b" in case.progress[0].cause
    assert f"The log of {COMPANION}" in case.progress[0].cause
    [log] = airflow.server.home.glob(f"logs/dag_id={COMPANION}/*{case.id}*/*/*.log")
    assert log.read_text().count("lost the connection") == 4
    wait_for("the run to be closed", lambda: dag.run_states() == {DAY: "failed"})
    assert listed(core.retry(case)) == [(DAY, "a"), (DAY, "b")]


def test_a_slow_date_is_no_stall_and_stop_keeps_back_the_next(airflow, core):
    dag = airflow.add_dag(start=LATER)
    dag.block()
    dag.fail()
    case = core.approve(core.ask(f"backfill {dag} {DAY}..2024-06-02"))
    dag.wait_until_started("a", seconds=240)
    for _ in range(3):
        core.ahead += timedelta(minutes=10)
        seen = core.loop.last_pass
        wait_for("another pass", lambda seen=seen: core.loop.last_pass > seen)
    assert not stalls(core, case)
    core.desk.stop(case.id, case.requester)
    dag.release()
    case = core.wait(case)
    assert steps(case) == ["failed", "left alone"]
    assert "The task failed" in case.progress[0].error
    assert dag.ran() == [(DAY, "a")]


def test_while_it_is_paused_nothing_is_cleared_and_the_thread_is_told(airflow, proxy, core):
    dag = airflow.add_dag()
    dag.seed(DAY, "failed", run_type="backfill")
    case = core.ask(f"{dag} {DAY}")
    paused = airflow.rest("GET", f"/dags/{COMPANION}") | {"is_paused": True}
    proxy.answer(200, f"GET .*/dags/{COMPANION}$", body=paused, times=None)
    assert "unpause that DAG" in said(core.ask(f"{dag} {DAY}"))
    core.approve(case)
    wait_for("the stall", lambda: stalls(core, case))
    assert stalls(core, case) == [f"It needs the DAG {COMPANION}, which is paused. Unpause it."]
    assert not proxy.writes

    proxy.heal()
    proxy.lose_reply(f"POST .*{COMPANION}/dagRuns$")
    assert steps(core.wait(case)) == ["succeeded"]
    assert dag.ran() == [(DAY, "a")]


def test_nobody_can_start_it_through_the_bot(core):
    for command in (f"trigger {COMPANION}", f"{COMPANION} latest"):
        assert "only the bot starts it" in core.refusal(command).message


@pytest.mark.parametrize("field", [{"dag_id": "a b"}, {"task_ids": [".*"]}, {"task_ids": []}])
def test_it_takes_only_exact_names(airflow, field):
    install_companion(airflow)
    with pytest.raises(
        RestError, match="Invalid input for param" if airflow.server.is_at_least("2.7") else "500"
    ):
        airflow.rest("POST", f"/dags/{COMPANION}/dagRuns", {"conf": field})


def test_it_never_takes_over_a_run_of_the_scheduler(airflow, proxy, core):
    dag = airflow.add_dag(start=LATER)
    proxy.call(lambda _: dag.seed(DAY, {"a": None}, run_state="failed"))
    assert steps(core.run(f"backfill {dag} {DAY}")) == ["failed"]
    assert dag.runs()[DAY]["run_type"] == "scheduled"
    assert not dag.ran()
