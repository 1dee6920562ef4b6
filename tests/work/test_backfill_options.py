"""A backfill's conf, order, pace and protected tasks."""

from itertools import pairwise

import pytest

from tests.support.companion import install_companion
from tests.support.core import listed, offer, said
from tests.support.proof import final_states, names, proved, steps
from tests.support.spec import task

pytestmark = pytest.mark.airflow(since="2.9")  # before it, every new run needs the companion

PARAMS = {
    "limit": {"default": 1, "type": "integer", "minimum": 1},
    "since": {"default": "2024-01-01T00:00:00+00:00", "type": "string", "format": "date-time"},
}


@pytest.fixture
def core(airflow, start_core):
    return start_core({"dags": f"{airflow.prefix}*", "timezone": "UTC", "protect": ["send*"]})


def test_each_date_is_created_redone_or_left_and_only_a_new_run_takes_conf(airflow, core):
    dag = airflow.add_dag()
    dag.seed("2024-06-01", conf={"client": "A"})
    dag.seed("2024-06-02", "failed", conf={"client": "A"})
    dag.block(on="2024-06-04")
    dag.trigger("2024-06-04")
    dag.wait_until_started("a")
    command, conf = f"backfill {dag} 2024-06-01..2024-06-04", """--conf '{"client": "s3cret"}'"""

    for mode in ("--rerun-failed-tasks", "--reset-dagruns"):
        refusal = core.refusal(f"{command} {mode} {conf}")
        assert "would ignore --conf" in refusal.message
        assert "s3cret" not in refusal.message
    case = core.ask(f"{command} {conf}")
    assert [each.why for each in case.plan.left] == ["all done", "it has failed", "it is running"]
    assert [each.conf for each in proved(core, dag, case)] == [{"client": "s3cret"}]
    assert "s3cret" not in repr((core.cases.get(case.id), core.cases.events(case.id)))

    [body] = proved(core, dag, f"{command} --rerun-failed-tasks")
    assert (dag.label(body.logical_date), body.conf) == ("2024-06-02", {"client": "A"})


def test_conf_is_checked_against_the_params_at_preview_and_never_quoted(airflow, core):
    dag = airflow.add_dag(params=PARAMS)
    command = f"backfill {dag} 2024-06-01 --conf"
    for conf, rule in {
        '{"limit": "s3cret"}': 'type: "integer"',
        '{"limit": 0}': "minimum: 1",
        '{"since": "s3cret"}': 'format: "date-time"',
    }.items():
        message = core.refusal(f"{command} '{conf}'").message
        assert rule in message
        assert "s3cret" not in message
    assert "Did you mean limit?" in said(core.ask(f"""{command} '{{"limt": 5}}'"""))


def test_backwards_runs_the_newest_first_within_the_dags_own_limit(airflow, core):
    dag = airflow.add_dag(max_active_runs=1)
    case = core.ask(f"backfill {dag} 2024-06-01..2024-06-03 -B")
    assert ("Keeps to 1 run at a time" in said(case)) is (airflow.major == 3)
    bodies = proved(core, dag, case)
    assert [each.logical_date.day for each in bodies] == [3, 2, 1]
    assert all(earlier.end <= later.start for earlier, later in pairwise(bodies))


def test_max_active_holds_later_dates_back_and_stop_never_sends_them(airflow, core):
    dag = airflow.add_dag()
    dag.block()
    case = core.approve(core.ask(f"backfill {dag} 2024-06-01..2024-06-04 --max-active 2"))
    for day in ("2024-06-01", "2024-06-02"):
        dag.wait_until_started("a", day)
    core.desk.stop(case.id, case.requester)
    dag.release()
    assert core.wait(case).state == "stopped"
    assert final_states(dag) == {"2024-06-01": "success", "2024-06-02": "success"}
    assert listed(core.retry(case)) == [("2024-06-03", "a"), ("2024-06-04", "a")]


def test_a_failed_trial_creates_no_other_run(airflow, core):
    dag = airflow.add_dag()
    dag.fail()
    case = core.run(f"backfill {dag} 2024-06-01..2024-06-03 --trial")
    assert final_states(dag) == {"2024-06-01": "failed"}
    assert "the trial run" in case.progress[-1].cause
    assert [day for day, _ in listed(core.retry(case))] == ["2024-06-01", "2024-06-02", "2024-06-03"]


def test_a_second_backfill_waits_for_the_first_and_then_works(airflow, core):
    dag = airflow.add_dag()
    dag.block()
    first = core.approve(core.ask(f"backfill {dag} 2024-06-01"))
    dag.wait_until_started("a")
    second = core.approve(core.ask(f"backfill {dag} 2024-06-02"))
    assert ("(2024-06-01): Airflow allows a DAG one at a time" in said(second)) is (airflow.major == 3)
    dag.release()
    assert steps(core.wait(first)) + steps(core.wait(second)) == ["succeeded"] * 2
    assert dag.ran() == [("2024-06-01", "a"), ("2024-06-02", "a")]


def test_with_depends_on_past_a_later_stretch_waits_for_success(airflow, core):
    dag = airflow.add_dag(task("a", depends_on_past=True))
    dag.seed("2024-06-03")
    dag.fail(on="2024-06-02")
    command = f"backfill {dag} 2024-06-01..2024-06-04"
    assert "cannot run backwards" in core.refusal(f"{command} -B").message
    case = core.ask(command)
    assert ("ignores depends_on_past" in said(case)) is (airflow.major == 3)
    assert "did not succeed" in core.run(case).progress[-1].cause
    assert [each.logical_date.day for each in dag.executions()] == [1, 2]
    assert "2024-06-04" not in dag.runs()


def test_only_a_new_run_can_ignore_a_failed_past(airflow, core):
    install_companion(airflow)
    dag = airflow.add_dag(task("a", depends_on_past=True))
    dag.seed("2024-06-01", "failed")
    refusal = core.refusal(f"backfill {dag} 2024-06-01 -I --rerun-failed-tasks")
    assert not offer(refusal, "Leave -I out").request.ignore_first_depends_on_past
    plain = said(core.ask(f"backfill {dag} 2024-06-02"))
    assert ("ignores depends_on_past" if airflow.major == 3 else "a of 2024-06-01 failed") in plain
    assert names(dag, proved(core, dag, f"backfill {dag} 2024-06-02 -I")) == [("2024-06-02", "a")]


@pytest.mark.parametrize(
    "start", ["2024-01-01", pytest.param("2024-07-01", marks=pytest.mark.airflow(major=2))]
)
def test_a_protected_task_is_skipped_and_no_later_command_runs_it(airflow, core, start):
    install_companion(airflow)
    dag = airflow.add_dag("load >> send >> archive", start=start)
    case = core.ask(f"backfill {dag} 2024-06-01")
    assert "Skips send" in said(case)
    assert "because send is marked skipped: archive" in said(case)
    assert names(dag, proved(core, dag, case)) == [("2024-06-01", "load")]
    assert not core.ask(f"backfill {dag} 2024-06-01").plan.steps
    assert listed(core.ask(f"backfill {dag} 2024-06-01 --reset-dagruns")) == [("2024-06-01", "load")]
    assert not core.ask(f"{dag} 2024-06-01 --task send").plan.steps


def test_a_backfill_leaves_the_protected_task_of_an_old_run(airflow, core):
    dag = airflow.add_dag("load >> send")
    dag.seed("2024-06-01", {"load": "failed"})
    case = core.ask(f"backfill {dag} 2024-06-01 --rerun-failed-tasks")
    assert listed(case) == [("2024-06-01", "load")]
    assert "Leaves send out" in said(case)


def test_mapped_tasks_run_or_are_left_out_whole(airflow, core):
    dag = airflow.add_dag(
        task("wanted", mapped=2), task("fixed", mapped=2), "list", task("each", mapped="list")
    )
    assert "no indexes" in core.refusal(f"backfill {dag} 2024-06-01 --task wanted[1]").message
    assert steps(core.run(f"backfill {dag} 2024-06-01 --task wanted")) == ["succeeded"]
    assert dag.ran() == [("2024-06-01", "wanted[0]"), ("2024-06-01", "wanted[1]")]
    assert final_states(dag) == {"2024-06-01": "success"}


def test_a_task_added_after_the_card_keeps_the_run_from_being_made(airflow, core):
    dag = airflow.add_dag("a")
    case = core.ask(f"backfill {dag} 2024-06-01")
    dag.change("a", "publish")
    assert "also run publish" in core.run(case).progress[0].cause
    assert not dag.runs()


def test_pasted_lines_give_plans(airflow, core):
    dag = airflow.add_dag("a >> b")
    one, both = [("2024-06-01", "b")], [(day, name) for day in ("2024-06-01", "2024-06-02") for name in "ab"]
    for line, tasks in {
        f"airflow dags backfill -s 2024-06-01 -e 2024-06-02 --reset-dagruns --yes {dag}": both,
        f"airflow dags backfill {dag} -s 2024-06-01 -t '^b$' -i": one,
        f"airflow backfill create --dag-id {dag} --from-date 2024-06-01 --to-date 2024-06-02": both,
        f"gcloud composer environments run prod --location europe-west1 dags -- backfill {dag} "
        "--start-date 2024-06-01 --end-date 2024-06-02": both,
    }.items():
        assert listed(core.ask(line)) == tasks
    assert "--max-active" in core.refusal(f"airflow dags backfill {dag} -s 2024-06-01 --pool slow").message


def test_the_card_of_a_backfill_never_shows_its_conf(airflow, bot):
    dag = airflow.add_dag("a >> b")
    card = bot.ask(f"""backfill {dag} 2024-06-01 --tz UTC --task b -i --conf '{{"key": "s3cret"}}'""")
    outcome = bot.outcome(bot.approve(card))
    assert "s3cret" not in repr([card.versions, outcome.text, bot.log])
    assert [(each.name, each.conf) for each in dag.executions()] == [("b", {"key": "s3cret"})]
