"""A protected task never runs again once a try of it has succeeded, by whatever way it is reached."""

import pytest

from bot.model.case import StepState
from tests.support.companion import install_companion
from tests.support.core import listed, said
from tests.support.spec import task

DAY = "2024-06-01"
PROTECTS = "protects from running again"


@pytest.fixture
def core(airflow, start_core):
    return start_core({"dags": f"{airflow.prefix}*", "protect": ["send_*"]})


def test_a_clear_leaves_out_a_protected_task_that_has_ever_succeeded(airflow, core):
    dag = airflow.add_dag("load >> send_mail")
    dag.seed("2024-06-01", "success")
    dag.seed("2024-06-02", {"send_mail": "failed"}, earlier={"send_mail": ["success"]})
    dag.seed("2024-06-03", {"send_mail": "failed"}, earlier={"send_mail": ["failed"]})

    case = core.run(f"{dag} 2024-06-01..2024-06-03")

    assert "Left out send_mail: the DAG's rule protects it" in said(case)
    loads = [(f"2024-06-0{day}", "load") for day in (1, 2, 3)]
    never_sent = [("2024-06-03", "send_mail")] * airflow.server.is_at_least(
        "2.10"
    )  # earlier ones cannot tell
    assert dag.ran() == listed(case) == [*loads, *never_sent]


def test_a_first_success_counts_although_someone_cleared_it_and_marked_it_failed(airflow, core):
    dag = airflow.add_dag("send_mail", paused=True)
    [run_id] = dag.seed(DAY, "success")
    dag.clear(DAY)
    mark = {"new_state": "failed"} | ({"dry_run": False} if airflow.major == 2 else {})
    airflow.rest("PATCH", f"/dags/{dag}/dagRuns/{run_id}/taskInstances/send_mail", mark)

    case = core.ask(f"{dag} {DAY} -f")

    assert (dag.states()[DAY], listed(case)) == ({"send_mail": "failed"}, [])
    assert "protects it" in said(case)


def test_a_mark_neither_unsets_a_protected_success_nor_sets_it_off_again(airflow, core):
    dag = airflow.add_dag("load >> send_mail")
    dag.seed("2024-06-01", "success")
    dag.seed("2024-06-02", {"load": "failed", "send_mail": "failed"}, earlier={"send_mail": ["success"]})
    dag.seed("2024-06-03", {"load": "failed"})

    assert PROTECTS in core.refusal(f"mark failed {dag} 2024-06-01 --task send_mail").message
    assert PROTECTS in core.refusal(f"mark success {dag} 2024-06-02 --task load").message
    core.run(f"mark success {dag} 2024-06-03 --task load")
    assert dag.ran() == [("2024-06-03", "send_mail")]


@pytest.mark.airflow(since="2.7")
def test_a_protected_setup_teardown_or_cleared_task_is_not_brought_along(airflow, core):
    with_setup, with_teardown, cleared = airflow.add_dags(
        airflow.spec(task("send_start", setup=True), task("load", after="send_start")),
        airflow.spec(
            task("up", setup=True), task("load", after="up"), task("send_end", after="load", teardown="up")
        ),
        airflow.spec("load", "send_mail"),
    )
    with_setup.seed(DAY, {"load": "failed"})
    with_teardown.seed(DAY, {"load": "failed", "send_end": "success"})
    cleared.seed(DAY, {"load": "failed", "send_mail": None}, earlier={"send_mail": ["success"]})

    for dag, name in [(with_setup, "send_start"), (with_teardown, "send_end"), (cleared, "send_mail")]:
        message = core.refusal(f"{dag} {DAY} -f").message
        assert f"would run {name}" in message
        assert PROTECTS in message


def test_a_protected_task_of_a_dag_that_a_rerun_would_start_is_not_run(airflow, core):
    child = airflow.unique("child")
    parent, _ = airflow.add_dags(
        airflow.spec(task("load", outlets=[f"s3://{child}/file"])),
        airflow.spec("send_mail", name="child", schedule=[f"s3://{child}/file"]),
    )
    parent.seed(DAY, "success")

    assert "would run its protected task send_mail again" in core.refusal(f"{parent} {DAY}").message


def test_a_backfill_skips_a_protected_task_and_a_later_one_leaves_it_skipped(airflow, core):
    dag = airflow.add_dag("load >> send_mail >> archive")
    if not airflow.server.is_at_least("2.9"):
        install_companion(airflow)

    case = core.run(f"backfill {dag} {DAY} --tz UTC")

    assert dag.ran() == [(DAY, "load")]
    assert "archive" in said(case)
    assert (DAY, "send_mail") not in listed(core.ask(f"backfill {dag} {DAY} --tz UTC --reset-dagruns"))


def test_a_protected_task_that_succeeds_between_card_and_write_is_left_alone(airflow, core):
    dag = airflow.add_dag("load", "send_mail")
    dag.seed(DAY, {"load": "failed", "send_mail": None})
    case = core.ask(f"{dag} {DAY} -f")
    assert listed(case) == [(DAY, "load"), (DAY, "send_mail")]
    dag.clear(DAY, "send_mail")
    dag.wait_until_idle()
    dag.set_paused(True)
    dag.clear(DAY, "send_mail")  # it has no state again, as on the card
    airflow.sql("UPDATE dag_run SET state = 'failed' WHERE dag_id = %s", [dag.id])
    dag.set_paused(False)

    [step] = core.run(case).progress

    assert (step.state, step.cause) == (StepState.LEFT_ALONE, "The DAG's rule now protects send_mail.")
    assert dag.ran() == [(DAY, "send_mail")]


@pytest.mark.airflow(major=3)
def test_a_protection_added_after_the_approval_holds(airflow, start_core):
    dag = airflow.add_dag("send_mail")
    dag.seed(DAY, "success")
    before = start_core()
    cases = [before.ask(f"{dag} {DAY}"), before.ask(f"backfill {dag} 2024-06-02")]
    before.close()
    for case in cases:
        before.approve(case)

    core = start_core({"dags": dag.id, "protect": ["send_*"]})

    assert {core.wait(case).progress[0].cause for case in cases} == {"The DAG's rule now protects send_mail."}
    assert dag.ran() == []
