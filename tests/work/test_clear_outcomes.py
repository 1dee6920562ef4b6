"""What the bot reports once a rerun has ended, and what it leaves behind in Airflow."""

from datetime import timedelta

from bot.model.case import StepState
from bot.wording.outcome import result
from tests.support.core import listed, said
from tests.support.spec import task

DAY, NEXT = "2024-06-01", "2024-06-02"


def test_a_second_failure_is_reported_and_retry_takes_only_what_remains(airflow, core):
    dag = airflow.add_dag("a >> b >> c", "other")
    dag.seed(DAY, {"a": "success", "b": "failed", "other": "failed"})
    dag.seed(NEXT, {"c": "failed"})
    dag.fail("b", message="no rows")
    case = core.run(f"{dag} {DAY}..{NEXT} --only-failed --exclude other")
    assert [(each.state, each.error) for each in case.progress] == [
        (StepState.FAILED, "RuntimeError: no rows"),
        (StepState.SUCCEEDED, None),
    ]
    assert "1 task failed again, 1 blocked by a failure upstream and 1 succeeded" in result(case)
    assert listed(core.retry(case)) == [(DAY, "b"), (DAY, "c")]


def test_a_skip_is_reported_as_a_skip_with_its_cause(airflow, core):
    dag = airflow.add_dag("a >> b")
    dag.seed(DAY, "skipped")
    case = core.run(f"{dag} {DAY} --task b")
    assert "Will be skipped because a is skipped: b." in said(case)
    assert "1 task skipped" in result(case)
    assert not dag.ran()


def test_a_run_that_has_changed_is_left_alone_and_the_others_go_on(airflow, core):
    dag = airflow.add_dag("a")
    dag.seed(f"{DAY}..{NEXT}", "failed")
    case = core.ask(f"{dag} {DAY}..{NEXT} --only-failed")
    dag.clear(DAY)
    dag.wait_until_idle()
    first, second = core.run(case).progress
    assert (first.state, second.state) == (StepState.LEFT_ALONE, StepState.SUCCEEDED)
    assert "it was failed and is success" in first.cause
    assert dag.ran() == [(DAY, "a"), (NEXT, "a")]


def test_what_runs_without_being_on_the_card_is_reported(airflow, core):
    dag = airflow.add_dag("a", "other")
    dag.seed(DAY, {"a": "failed"})
    dag.block("a")
    case = core.approve(core.ask(f"{dag} {DAY} --only-failed"))
    dag.wait_until_started("a")
    dag.clear(DAY, "other")
    dag.release("a")
    case = core.wait(case)
    assert [each.task_id for each in case.progress[0].endings if not each.is_listed] == ["other"]
    assert "1 task ran without being on the card" in result(case)


def test_a_dag_paused_under_way_stalls_with_its_cause_and_ends_stuck(airflow, core):
    dag = airflow.add_dag(task("a", pool=airflow.add_pool(0)))
    dag.seed(DAY, "failed")
    case = core.approve(core.ask(f"{dag} {DAY} --only-failed"))
    core.wait(case, lambda now: now.progress[0].state is StepState.SENT)
    dag.set_paused()

    def is_stuck(now):
        core.ahead += timedelta(hours=5)
        return now.progress[0].state is StepState.STUCK

    assert f"{dag} is paused" in core.wait(case, is_stuck).progress[0].cause


def test_the_note_names_the_people_and_spares_a_person_s_own(airflow, core):
    dag = airflow.add_dag(task("a", kind="empty"))
    noted, _ = dag.seed(f"{DAY}..{NEXT}", "failed")
    run, suffix = f"/dags/{dag}/dagRuns/{noted}", "/setNote" * (airflow.major == 2)
    airflow.rest("PATCH", run + (suffix or "?update_mask=note"), {"note": "Of the run"})
    airflow.rest("PATCH", f"{run}/taskInstances/a{suffix}", {"note": "Of the task"})
    case = core.run(f"{dag} {DAY}..{NEXT} --reason 'disk was full'")
    ours = f"Asked by requester, approved by approver: disk was full (rerun-bot plan {case.id})"
    assert dag.snapshot()["notes"] == [ours, f"Of the run\n{ours}", "Of the task"]
