"""The DAGs and history that other tests stand on behave like real ones."""

from datetime import timedelta

import pytest

from bot.sandbox.airflow.process import SandboxError, wait_for
from tests.support.seeding import ABSENT
from tests.support.spec import task

DAY, NEXT_DAY = "2024-06-01", "2024-06-02"


def alike(row, fields):
    return {field: row.get(field) for field in fields}


def test_seeded_runs_look_like_those_that_the_scheduler_makes(airflow):
    parts = [
        "list >> each >> last",
        task("each", mapped="list"),
        task("fixed", mapped=2),
        "group.a >> group.b",
        task("retried", retries=1),
    ]
    options = {"zone": "Asia/Tokyo", "start": DAY, "end": DAY, "catchup": True, "paused": True}
    options["mapped_groups"] = {"group": 2}
    real, seeded = airflow.add_dags(airflow.spec(*parts, **options), airflow.spec(*parts, **options))
    real.fail("each[1]")
    real.fail("group.a[0]")
    real.fail("retried", try_number=1)
    real.set_paused(False)
    seeded.seed(DAY, {"each[1]": "failed", "group.a[0]": "failed"}, earlier={"retried": ["failed"]})
    real.wait_until_started("list")
    real.wait_until_idle()

    def as_rest_shows(dag):
        [run] = airflow.rest("GET", f"/dags/{dag}/dagRuns")["dag_runs"]
        instances = airflow.rest("GET", f"/dags/{dag}/dagRuns/~/taskInstances")["task_instances"]
        same = ["dag_run_id", "logical_date", "data_interval_start", "data_interval_end", "run_after", "conf"]
        return alike(run, [*same, "state", "run_type", "triggered_by", "external_trigger"]), {
            (each["task_id"], each["map_index"]): (
                alike(each, ["state", "try_number", "max_tries", "operator", "pool", "hostname"]),
                [each[field] is None for field in ("start_date", "end_date", "duration")],
            )
            for each in instances
        }

    assert as_rest_shows(seeded) == as_rest_shows(real)
    assert seeded.ran() == []


@pytest.mark.parametrize(
    ("schedule", "timetable"),
    [("30 2 * * *", "interval"), ("30 2 * * *", "trigger"), (timedelta(hours=12), "interval")],
)
def test_seeded_dates_and_intervals_are_the_schedulers(airflow, schedule, timetable):
    options = {"schedule": schedule, "timetable": timetable, "zone": "America/New_York", "catchup": True}
    options |= {"start": "2024-03-09", "end": "2024-03-11T23:00"}  # the clocks skip 02:30 on the 10th
    real, seeded = airflow.add_dags(
        airflow.spec(task("a", kind="empty"), **options), airflow.spec(paused=True, **options)
    )
    count = len(seeded.seed("2024-03-09..2024-03-11"))
    wait_for("the scheduler's runs", lambda: len(real.runs()) >= count)

    def intervals(dag):
        return {
            label: alike(run, ["data_interval_start", "data_interval_end"])
            for label, run in dag.runs().items()
        }

    assert intervals(seeded) == intervals(real)


def test_a_seeded_failure_reruns_before_the_start_date_and_nothing_else_changes(airflow):
    dag = airflow.add_backfill_test()
    before = dag.snapshot()

    dag.clear(NEXT_DAY, "echo_world")
    dag.wait_until_idle()

    assert dag.ran() == [(NEXT_DAY, "echo_world")]
    assert dag.executions()[0].try_number == 2
    after = dag.snapshot()
    assert {key for key, row in after["tasks"].items() if row != before["tasks"][key]} == set(dag.ran())
    assert dag.run_states() == {
        "2024-05-31": "failed",
        DAY: "failed",
        NEXT_DAY: "success",
        "2024-06-03": "failed",
    }


def test_a_seeded_result_feeds_the_tasks_mapped_over_it(airflow):
    dag = airflow.add_dag("list", task("each", mapped="list"), "g.a >> g.b", mapped_groups={"g": "list"})
    dag.seed(DAY, {"each": ["success", "failed", "success"]})
    dag.seed(NEXT_DAY, {"list": "failed"})
    dag.return_items(1, "list", on=NEXT_DAY)

    dag.clear(DAY, "each")
    dag.clear(NEXT_DAY)
    dag.wait_until_idle()

    assert dag.ran() == [
        *((DAY, f"each[{index}]") for index in range(3)),
        *((NEXT_DAY, name) for name in ("each[0]", "g.a[0]", "g.b[0]", "list")),
    ]


def test_a_seeded_task_may_have_no_state_or_no_row_and_a_failure_has_a_log(airflow):
    dag = airflow.add_dag("a >> b", "c", "d")
    [run_id] = dag.seed(DAY, {"a": "failed", "c": None, "d": ABSENT}, error="No such table")

    assert dag.states() == {DAY: {"a": "failed", "b": "upstream_failed", "c": None}}
    assert "No such table" in str(airflow.rest("GET", f"/dags/{dag}/dagRuns/{run_id}/taskInstances/a/logs/1"))


@pytest.mark.airflow(major=3)
def test_seeded_backfill_runs_and_runs_without_a_date_can_be_rerun(airflow):
    dag = airflow.add_dag()
    dag.seed(DAY, "failed", run_type="backfill")
    [undated] = dag.seed(None, "failed", conf={"n": 1})

    dag.clear(DAY)
    dag.clear(undated)
    dag.wait_until_idle()

    assert dag.ran() == [(DAY, "a"), (undated, "a")]
    assert {"n": 1} in [each.conf for each in dag.executions()]


def test_a_blocked_body_runs_until_released(airflow):
    dag = airflow.add_dag("a >> b", schedule=None)
    dag.block("a")
    dag.trigger(DAY)
    dag.wait_until_started("a")
    assert dag.states() == {DAY: {"a": "running", "b": None}}
    assert dag.executions()[0].end is None

    dag.release()
    dag.wait_until_idle()

    first, second = dag.executions()
    assert first.end < second.start


def test_a_change_is_deployed_when_it_returns(airflow):
    dag = airflow.add_dag("a")

    dag.change(
        "a >> new", tags=["x"], owner="ops", doc="Read me", params={"n": {"default": 1, "type": "integer"}}
    )

    assert {each["task_id"] for each in airflow.rest("GET", f"/dags/{dag}/tasks")["tasks"]} == {"a", "new"}
    details = airflow.rest("GET", f"/dags/{dag}/details")
    assert (details["doc_md"], list(details["params"])) == ("Read me", ["n"])
    assert airflow.rest("GET", f"/dags/{dag}")["owners"] == ["ops"]  # 2.11's details name no owner


def test_a_dag_that_airflow_cannot_import_fails_with_the_cause(airflow):
    with pytest.raises(SandboxError, match="no_such_option"):
        airflow.add_dag(task("a", no_such_option=1))


@pytest.mark.airflow(since="2.7")
def test_branches_and_teardowns_are_airflows_own(airflow):
    dag = airflow.add_dag(
        "create >> choose >> left, right >> delete",
        task("create", setup=True),
        task("choose", kind="branch", follow=["left"]),
        task("delete", teardown="create"),
        schedule=None,
    )
    dag.fail("left")
    dag.trigger(DAY)
    dag.wait_until_idle()

    assert [each.name for each in dag.executions()] == ["create", "choose", "left", "delete"]
    assert dag.run_states() == {DAY: "failed"}


def test_dags_reach_each_other_by_sensor_trigger_and_asset(airflow):
    asset = f"test://{airflow.unique('table')}/"
    parent, child, consumer, source = airflow.add_dags(
        airflow.spec(
            "wait >> start >> publish >> mark",
            task("wait", kind="sensor", external_dag_id=airflow.unique("source"), external_task_id="a"),
            task("start", kind="trigger", trigger_dag_id=airflow.unique("child")),
            task("publish", outlets=[asset], pool=airflow.add_pool(1)),
            task("mark", kind="marker", external_dag_id=airflow.unique("child"), external_task_id="a"),
        ),
        airflow.spec(name="child", schedule=None),
        airflow.spec(schedule=[asset]),
        airflow.spec(name="source"),
    )
    source.seed(DAY)

    parent.trigger(DAY)
    consumer.wait_until_started("a")
    child.wait_until_started("a")
    parent.wait_until_idle()

    assert [each.name for each in parent.executions()] == ["wait", "start", "publish"]
    assert parent.run_states() == {DAY: "success"}
