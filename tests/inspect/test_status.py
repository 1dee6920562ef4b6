import pytest

from bot.model.request import Refusal
from bot.sandbox.airflow.process import wait_for
from tests.support.spec import task


def test_the_grid_shows_each_task_in_each_run_with_the_owner_and_the_docs(airflow, asker):
    parts = ("a >> m >> z", task("m", mapped=3))
    dag = airflow.add_dag(*parts, zone="Asia/Tokyo", owner="finance", doc="Rerun *only* a.", paused=True)
    dag.seed("2024-06-01", "success")
    dag.seed("2024-06-02", {"a": "failed"})
    dag.seed("2024-06-03", {"m": ["success", "failed", "success"]})

    reply = asker(f"status {dag}")

    assert reply.code[0].splitlines() == [
        "1 2024-06-01 success",
        "2 2024-06-02 failed",
        "3 2024-06-03 failed",
        "",
        "  1 2 3",
        "a ✓ ✗ ✓",
        "m ✓ ↑ ✗",
        "z ✓ ↑ ↑",
    ]
    assert f"prod · {airflow.tokyo} (from the DAG's schedule) · paused · owner finance" in reply.text
    assert "2024-06-03: m (1 of 3) failed, and blocks 1 task." in reply.text
    assert "Rerun *only* a." in reply.text
    assert "Unpause" in reply.labels
    assert {day for _, day, _ in asker.planned(reply.button("Rerun failed"))} == {"2024-06-02", "2024-06-03"}
    assert "The latest is dated 2024-06-03" in asker(f"status {dag} 2024-07").text


def test_what_needs_a_person_is_told_apart_from_what_needs_time(airflow, asker):
    pool = airflow.add_pool(1)
    pair = (task("holder", pool=pool), task("pooled", pool=pool, after="gate"), "gate")
    dag = airflow.add_dag("broken", task("flaky", retries=1, retry_delay=3600), *pair, schedule=None)
    dag.fail("broken")
    dag.fail("flaky")
    dag.block("holder")
    dag.block("gate")
    dag.trigger("2024-06-01")
    dag.wait_until_started("holder")
    dag.release("gate")
    settled = {"broken": "failed", "flaky": "up_for_retry", "pooled": "scheduled"}
    wait_for("the tasks to settle", lambda: settled.items() <= dag.states()["2024-06-01"].items(), 120)

    person, time = asker(f"status {dag}").text.split("Needs a person")[1].split("Only needs time")

    assert person.strip() == "• 2024-06-01: broken failed."
    assert "flaky failed, and Airflow will retry it" in time
    assert "holder is running" in time
    assert f"pooled waits for a slot in the full pool {pool}" in time


def test_a_large_grid_keeps_the_failures_and_says_what_it_left_out(airflow, asker):
    names = [f"{'long_' * 12}{number:02}" for number in range(60)]
    dag = airflow.add_dag(*names, doc="word " * 2_000)
    dag.seed("2024-06-01", {names[-1]: "failed"})
    dag.seed("2024-06-02..2024-06-12", "success")

    reply = asker(f"status {dag} 2024-06")

    lines = reply.code[0].splitlines()
    assert max(map(len, lines)) <= 38
    assert lines[0] == "1 2024-06-01 failed"
    assert any(line.endswith("_59 ✗ ✓ ✓ ✓ ✓ ✓ ✓") for line in lines)
    for said in ("Only 7 are shown", "20 more tasks are left out", "The rest is in Airflow"):
        assert said in reply.text
    asker.rules = [{"dags": dag.id, "requesters": ["UOTHER"], "approvers": ["UOTHER"]}]
    with pytest.raises(Refusal, match="may not read"):
        asker(f"status {dag}")


def test_dates_with_too_many_runs_are_refused_before_they_are_read(airflow, asker, monkeypatch):
    dag = airflow.add_dag()
    dag.seed("2024-06-01..2024-06-04", "success")
    monkeypatch.setattr("bot.work.inspect.asking.MOST_RUNS", 3)

    assert "3 runs: 3 success" in asker(f"status {dag} 2024-06-02..").text
    with pytest.raises(Refusal, match="about 4 runs"):
        asker(f"status {dag} 2024-06")
