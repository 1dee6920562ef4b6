"""What a rerun selects and what its card says, on real Airflows. A body runs only where that is the proof."""

from datetime import timedelta

import pytest

from bot.model.case import StepState
from bot.model.plan import Effect, Fate
from bot.model.request import Refusal
from tests.support.core import listed, offer, said
from tests.support.seeding import ABSENT
from tests.support.spec import task

DAY = "2024-06-01"


def on_the_day(*names):
    return sorted((DAY, name) for name in names)


def test_only_the_failed_indexes_of_a_mapped_task_run_again(airflow, core):
    dag = airflow.add_dag(task("load", mapped=5))
    dag.seed(DAY, {"load[1]": "failed", "load[3]": "failed"})
    core.run(f"{dag} {DAY} --only-failed")
    assert dag.ran() == on_the_day("load[1]", "load[3]")


@pytest.mark.airflow(since="3.1")
def test_one_index_runs_alone_and_its_downstream_keeps_to_that_index(airflow, core):
    dag = airflow.add_dag("g.a >> g.b", mapped_groups={"g": 3})
    dag.seed(DAY, {"g.a": ["success", "failed", "failed"]})
    core.run(f"{dag} {DAY} --task g.a[1] --downstream")
    assert dag.ran() == on_the_day("g.a[1]", "g.b[1]")


@pytest.mark.airflow(before="3.1")
def test_one_index_is_refused_where_airflow_would_take_more(airflow, core):
    dag = airflow.add_dag("g.a >> g.b", mapped_groups={"g": 3})
    dag.seed(DAY, {"g.a": ["success", "failed", "failed"]})
    dag.seed("2024-06-02", {"g.a[1]": "failed"})
    refusal = core.refusal(f"{dag} {DAY} --task g.a[1] --downstream")
    assert "would also rerun g.a[0], g.a[2], g.b[0] and g.b[2]" in refusal.message
    failed = core.ask(offer(refusal, "every failed index"))
    assert listed(failed) == on_the_day("g.a[1]", "g.a[2]", "g.b[1]", "g.b[2]")
    assert len(listed(core.ask(offer(refusal, "Rerun all")))) == 6
    core.run(f"{dag} 2024-06-02 --task g.a[1] --downstream")
    assert dag.ran() == [("2024-06-02", "g.a[1]"), ("2024-06-02", "g.b[1]")]


def test_a_name_is_exact_a_pattern_searches_and_nothing_missing_means_everything(airflow, start_core, proxy):
    dag, core = airflow.add_dag("load", "load_eu", "unload"), start_core(url=proxy.url)
    dag.seed("2024-06-01..2024-06-03")
    assert listed(core.ask(f"{dag} {DAY} --task load")) == on_the_day("load")
    pasted = f"airflow tasks clear {dag} -s {DAY} -e {DAY} -t"
    assert listed(core.ask(f"{pasted} load")) == on_the_day("load", "load_eu", "unload")
    assert listed(core.ask(f"{pasted} '^load$'")) == on_the_day("load")
    misspelt = core.refusal(f"{dag} {DAY} --task laod")
    assert listed(core.ask(next(each for each in misspelt.offers if each.label == "Use load"))) == on_the_day(
        "load"
    )
    for options in (
        '--task ""',
        "--task ,",
        '-t ""',
        "-t nothing",
        '--exclude ""',
        "--exclude laod",
        "--task lo",
    ):
        core.refusal(f"{dag} {DAY} {options}")
    core.refusal(f"{dag} --task load")
    green = core.ask(f"{dag} {DAY} --only-failed")
    assert f"Nothing failed in 1 run of {dag}. Tasks: 3 success." in said(green)
    with pytest.raises(Refusal):
        core.approve(green)
    assert not proxy.writes


def test_a_task_added_since_the_run_is_on_the_card_and_a_deleted_one_cannot_run(airflow, core):
    dag = airflow.add_dag("a", "gone")
    dag.seed(DAY, "failed")
    dag.change("a", "publish")
    assert "Left out gone: it is no longer in the DAG" in said(core.ask(f"{dag} {DAY} --only-failed"))
    refusal = core.refusal(f"{dag} {DAY} --exclude publish")
    assert "publish cannot be excluded" in refusal.message
    assert listed(core.ask(offer(refusal, "Include publish"))) == on_the_day("a", "publish")
    case = core.run(f"{dag} {DAY} --task a")
    assert "Will also run 1 task: publish (new in the DAG since that run)." in said(case)
    assert dag.ran() == listed(case) == on_the_day("a", "publish")


def test_a_task_that_is_back_in_the_dag_is_on_the_card(airflow, core):
    dag = airflow.add_dag("a", "gone")
    dag.seed(DAY, {"a": "failed", "gone": "removed"})
    dag.change("a", "gone", "other")
    case = core.run(f"{dag} {DAY} --task a")
    assert dag.ran() == listed(case) == on_the_day("a", "gone", "other")


def test_running_work_is_touched_only_when_asked_for(airflow, core):
    dag = airflow.add_dag("load")
    dag.seed(DAY, "failed")
    dag.block()
    earlier = core.ask(f"{dag} {DAY} --only-failed")
    dag.clear(DAY)
    dag.wait_until_started("load")
    [progress] = core.run(earlier).progress
    assert progress.state is StepState.LEFT_ALONE
    assert "it was failed and is running" in progress.cause
    plain = core.ask(f"{dag} {DAY}")
    assert not plain.plan.steps
    assert "Left out load: still at work" in said(plain)
    if not airflow.server.is_at_least("3.1"):
        mark = core.ask(offer(core.refusal(f"{dag} {DAY} --only-running"), "Mark it failed"))
        assert listed(mark, lambda each: each.effect is Effect.MARK) == dag.ran() == on_the_day("load")
        return
    case = core.approve(core.ask(f"{dag} {DAY} --only-running"))
    assert "Interrupts 1 task at work: load (running)." in said(case)
    core.wait(case, lambda _: len(dag.ran()) == 2)
    dag.release()
    assert core.wait(case).progress[0].state is StepState.SUCCEEDED
    assert dag.ran() == on_the_day("load", "load")


def test_what_would_stay_blocked_is_named_and_a_button_includes_it(airflow, core):
    dag = airflow.add_dag("extract >> transform >> load")
    dag.seed(DAY, {"transform": "failed"})
    assert listed(core.ask(f"{dag} {DAY} --only-failed")) == on_the_day("transform", "load")
    narrow = core.ask(f"{dag} {DAY} --only-failed --task transform")
    assert listed(narrow) == on_the_day("transform")
    assert "Stays blocked, as it is not selected: load." in said(narrow)
    assert listed(core.ask(offer(narrow, "Include them"))) == on_the_day("transform", "load")


@pytest.mark.airflow(since="2.7")
def test_a_setup_and_its_teardown_come_with_their_task_and_cannot_be_excluded(airflow, core):
    dag = airflow.add_dag(
        "create >> work >> delete",
        task("create", setup=True),
        task("delete", teardown="create"),
        task("lone", setup=True),
        task("tidy", teardown="lone"),
    )
    dag.seed(DAY, {"work": "failed"})
    assert listed(core.ask(f"{dag} {DAY} --task lone")) == on_the_day("lone", "tidy")
    refusal = core.refusal(f"{dag} {DAY} --only-failed --exclude delete")
    assert "Airflow would run it as a teardown" in refusal.message
    case = core.run(core.ask(offer(refusal, "Include delete")))
    assert "Will also run 2 tasks: create (setup) and delete (teardown)." in said(case)
    assert [each.name for each in dag.executions()] == ["create", "work", "delete"]


def test_a_mapped_list_that_grows_or_shrinks_is_followed_to_the_end(airflow, core):
    dag = airflow.add_dag(task("list", items=2), task("each", mapped="list"))
    dag.seed("2024-06-01..2024-06-02")
    dag.return_items(3, "list", on=DAY)
    dag.return_items(1, "list", on="2024-06-02")
    case = core.run(f"{dag} 2024-06-01..2024-06-02 --task list -d")
    assert "The number of indexes of each is known only when it runs" in said(case)
    grown = on_the_day("list", "each[0]", "each[1]", "each[2]")
    assert dag.ran() == [*grown, ("2024-06-02", "each[0]"), ("2024-06-02", "list")]
    assert [(each.state, len(each.endings)) for each in case.progress] == [("succeeded", 4), ("succeeded", 2)]
    assert all(ending.is_listed for each in case.progress for ending in each.endings)


def test_indexes_that_are_stateless_or_removed_do_not_hinder_a_rerun_of_the_rest(airflow, core):
    dag = airflow.add_dag(task("list", items=3), task("each", mapped="list"))
    dag.seed(DAY, {"each": ["success", None, "removed"]}, run_state="failed")
    if airflow.server.is_at_least("3.4"):
        owners = "SELECT id FROM task_instance WHERE dag_id = %s"
        airflow.sql(f"UPDATE xcom_v2 SET mapped_length = 2 WHERE task_instance_id IN ({owners})", [dag.id])
    else:
        airflow.sql("UPDATE task_map SET length = 2 WHERE dag_id = %s", [dag.id])
    case = core.run(f"{dag} {DAY} --task each")
    sure = on_the_day("each[0]", "each[1]")
    # Where a clear cannot name an index, it takes the removed one too, and the scheduler races to undo that.
    doubtful = [] if airflow.server.is_at_least("3.1") else on_the_day("each[2]")
    assert listed(case, lambda each: each.fate is Fate.RUNS) == sure
    assert listed(case, lambda each: each.fate is Fate.MAYBE) == doubtful
    assert dag.ran() in (sure, sure + doubtful)
    assert all(ending.is_listed for ending in case.progress[0].endings)
    assert case.progress[0].state is StepState.SUCCEEDED


def test_a_mapped_group_is_known_before_it_has_indexes(airflow, core):
    dag = airflow.add_dag("list >> mapped.a, plain.a", mapped_groups={"mapped": "list"})
    dag.seed(DAY, {"list": "failed"})
    assert "indexes of mapped.a is known only" in said(core.ask(f"{dag} {DAY} --only-failed"))
    mark = core.ask(f"mark success {dag} {DAY} --task list")
    assert listed(mark, lambda each: each.fate is Fate.MAYBE) == on_the_day("mapped.a")


def test_a_paused_dag_is_announced_and_never_unpaused(airflow, core):
    dag = airflow.add_dag("a", paused=True)
    dag.seed(DAY, "failed")
    before, case = dag.snapshot(), core.approve(core.ask(f"{dag} {DAY}"))
    assert f"Will not start because {dag} is paused" in said(case)
    core.wait(case, lambda now: "paused" in (now.progress[0].cause or ""))
    assert dag.snapshot() == before
    core.run(core.ask(offer(case, "Unpause")))
    assert core.wait(case).progress[0].state is StepState.SUCCEEDED
    assert dag.ran() == on_the_day("a")


@pytest.mark.airflow(major=3)
def test_a_run_of_a_cancelled_backfill_is_left_out_with_the_way_out(airflow, core):
    dag = airflow.add_dag("a", paused=True)
    days = {"from_date": f"{DAY}T00:00:00Z", "to_date": "2024-06-02T00:00:00Z"}
    backfill = airflow.rest("POST", "/backfills", {"dag_id": dag.id} | days)["id"]
    airflow.rest("PUT", f"/backfills/{backfill}/cancel")
    case = core.ask(f"{dag} {DAY}")
    assert not case.plan.steps
    assert f"it will not start, because backfill {backfill} was cancelled. In Airflow, mark" in said(case)


def test_a_run_that_timed_out_is_explained_and_gets_a_new_clock(airflow, core):
    dag = airflow.add_dag("a >> b", timeout=timedelta(hours=1))
    dag.seed(DAY, {"b": "skipped"}, run_state="failed")
    empty = core.ask(f"{dag} {DAY} --only-failed")
    assert not empty.plan.steps
    assert f"The run of {DAY} failed with no failed task" in said(empty)
    core.run(core.ask(offer(empty, "Rerun those tasks")))
    assert (dag.ran(), dag.run_states()) == (on_the_day("b"), {DAY: "success"})


def test_the_original_code_is_refused_where_airflow_has_not_kept_it(airflow, core):
    dag = airflow.add_dag("a")
    dag.seed(DAY, "failed")
    dag.change(task("a", kind="empty"), "b")
    refusal = core.refusal(f"{dag} {DAY} --original-version")
    core.run(core.ask(offer(refusal, "current code")))
    assert (dag.ran(), dag.states()[DAY]["a"]) == (on_the_day("b"), "success")


def test_the_day_that_a_run_ran_is_not_its_date(airflow, core):
    monthly, weekly = airflow.add_dags(
        airflow.spec("a", schedule="@monthly", zone="Europe/Amsterdam", timetable="interval"),
        airflow.spec("a", schedule="0 0 * * 1"),
    )
    monthly.seed("2024-02-01..2024-09-01", "failed")
    weekly.seed("2024-06-01..2024-06-30", "failed")
    case = core.ask(f"{monthly} 2024-10-01")
    assert not case.plan.steps
    assert "2024-09-01 (failed, covers 2024-09-01 to 2024-10-01, ran on 2024-10-01" in said(case)
    assert listed(core.ask(offer(case, "2024-09-01"))) == [("2024-09-01", "a")]
    case = core.ask(f"{weekly} 2024-06-05")
    assert not case.plan.steps
    assert [listed(core.ask(offer(case, day))) for day in ("06-03", "06-10")] == [
        [("2024-06-03", "a")],
        [("2024-06-10", "a")],
    ]


def test_a_mark_lists_what_then_runs_and_leaves_skips_and_other_indexes(airflow, core):
    dag = airflow.add_dag("check >> publish, side", task("m", mapped=2))
    dag.seed(DAY, {"check": "failed", "side": "skipped", "m": "failed"})
    whole = core.ask(f"mark success {dag} {DAY}")
    assert (DAY, "side") in listed(whole, lambda each: each.effect is Effect.MARK)
    case = core.run(f"mark success {dag} {DAY} --task check --task m[0]")
    assert listed(case, lambda each: each.effect is Effect.MARK) == on_the_day("check", "m[0]")
    assert dag.ran() == listed(case) == on_the_day("publish")
    expected = {
        "check": "success",
        "publish": "success",
        "side": "skipped",
        "m[0]": "success",
        "m[1]": "failed",
    }
    assert dag.states()[DAY] == expected


@pytest.mark.airflow(major=2)
def test_a_mark_does_not_reach_into_another_dag(airflow, core):
    child = airflow.add_dag("far", paused=True)
    parent = airflow.add_dag(
        "a >> marker", task("marker", kind="marker", external_dag_id=child.id, external_task_id="far")
    )
    child.seed(f"{DAY}..2024-06-02", "failed")
    _, other = parent.seed(f"{DAY}..2024-06-02", {"a": "failed"})
    refusal = core.refusal(f"mark success {parent} {DAY} --task a")
    core.run(core.ask(offer(refusal, "Mark marker too")))
    by_hand = {"dry_run": False, "new_state": "success"}
    airflow.rest("PATCH", f"/dags/{parent}/dagRuns/{other}/taskInstances/a", by_hand)
    assert child.states() == {DAY: {"far": "failed"}, "2024-06-02": {"far": None}}


@pytest.mark.parametrize("lacks_a_task", [False, True])
@pytest.mark.airflow(since="2.7")
def test_reading_only_the_unsuccessful_gives_the_same_plan(airflow, core, monkeypatch, lacks_a_task):
    dag = airflow.add_dag(
        "up >> a >> b, g.c >> d >> down",
        "fork >> left, right >> join",
        task("up", setup=True),
        task("down", teardown="up"),
        task("fork", kind="branch", follow=["left"]),
        task("join", trigger_rule="none_failed"),
        task("m", mapped="a", items=2),
    )
    odd = [{"a": "failed"}, {"m[1]": "failed"}, {"b": None}, {"right": "skipped"}, {"fork": "failed"}]
    odd += [{"up": "failed"}, {"g.c": "failed", "d": "success"}, {"d": ABSENT} if lacks_a_task else {}]
    dag.seed("2024-06-01..2024-06-20", lambda date: dict(enumerate(odd, 1)).get(date.day, {}))
    options = ["--only-failed", "--from-failed", "--state none,skipped", "--task b -d", "--task m -u -f"]
    commands = [f"{dag} 2024-06 {each}" for each in options]
    commands += [
        f"mark success {dag} 2024-06 --state failed",
        f"backfill {dag} 2024-06-01..2024-06-20 --task b",
    ]
    sparse = [core.ask(command).plan for command in commands]
    monkeypatch.setattr("bot.work.reading._FEW_ROWS", 10_000)
    for command, plan in zip(commands, sparse, strict=True):
        full = core.ask(command).plan
        assert plan.steps
        assert (plan.steps, plan.notices) == (full.steps, full.notices), command
