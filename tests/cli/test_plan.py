"""`rerun-bot plan` and `rerun-bot manifest`."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.sandbox.airflow.process import HOST, free_port
from tests.support.bot import write_config


@pytest.fixture
def config(airflow, tmp_path):
    return write_config(tmp_path, {"prod": airflow.entry()})


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_the_json_names_the_dates_that_a_backfill_leaves(airflow, plan):
    dag = airflow.add_dag()
    dag.seed("2024-06-01")
    left = {"dag_id": dag.id, "logical_date": "2024-06-01T00:00:00Z", "why": "all done"}
    assert plan(f"backfill {dag} 2024-06-01 --tz UTC")["left"] == [left]


def test_the_json_has_the_headline_s_four_tasks_and_nothing_is_written(airflow, plan):
    dag = airflow.add_backfill_test()
    before, found = dag.snapshot(), plan(f"{dag} 2024-06-01..2024-06-02 --only-failed")
    assert (found["zone"], len(found["tasks"])) == (airflow.tokyo.removeprefix("UTC"), 4)
    assert found["tasks"][-1] == {
        "dag_id": dag.id,
        "run_id": dag.runs()["2024-06-02"]["run_id"],
        "logical_date": "2024-06-01T15:00:00Z",
        "task_id": "echo_world",
        "map_index": -1,
        "state": "failed",
        "effect": "rerun",
        "becomes": None,
        "will_run": True,
        "fate": "runs",
        "cause": None,
    }
    assert dag.snapshot() == before


@pytest.mark.airflow(major=3)
def test_it_prints_every_task_without_loading_slack_or_the_database(airflow, config):
    dag = airflow.add_dag(*(f"task_{n}" for n in range(50)))
    dag.seed("2024-06-01", "failed")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bot",
        "plan",
        "--config",
        config,
        "--",
        dag.id,
        "2024-06-01",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"Rerun 50 tasks in {dag}?\n")
    assert done.stdout.count("  task_") == 50
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bot.work.propose" in loaded
    assert loaded.isdisjoint({"slack_bolt", "slack_sdk", "sqlalchemy", "PIL", "bot.sandbox"})


@pytest.mark.airflow(major=3)
def test_an_empty_plan_exits_0_a_refusal_2_and_a_fault_1(airflow, config, tmp_path):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01", "failed", error="\x1b[2Jno rows")
    empty = run("plan", "--config", config, "--json", "--", dag, "2024-06-09")
    assert (empty.exit_code, json.loads(empty.stdout)["tasks"]) == (0, [])

    ambiguous = run("plan", "--config", config, "--", dag, "01/06/2024")
    assert (ambiguous.exit_code, ambiguous.stdout) == (2, "")
    assert all(f"/rerun {dag} {day}" in ambiguous.stderr for day in ("2024-06-01", "2024-01-06"))
    assert run("plan", "--config", config, "--", "freeze").exit_code == 2

    log = run("plan", "--config", config, "--", "logs", dag, "2024-06-01", "--task", "load")
    assert (log.exit_code, "no rows" in log.stdout, "\x1b" in log.stdout) == (0, True, False)

    gone = write_config(tmp_path, {"prod": airflow.entry(url=f"http://{HOST}:{free_port()}")})
    for broken in (gone, tmp_path / "missing.yaml"):
        assert run("plan", "--config", broken, "--", dag, "2024-06-01").exit_code == 1


def test_the_manifest_is_json_alone_on_standard_output_with_its_link_beside_it():
    result = run("manifest", "--command", "/redo", "--url", "https://bot.example.com")
    command = json.loads(result.stdout)["features"]["slash_commands"][0]
    assert (command["command"], command["url"]) == ("/redo", "https://bot.example.com/slack/events")
    assert "https://api.slack.com/apps?new_app=1" in result.stderr
    assert run("manifest", "--command", "redo").exit_code == 2
