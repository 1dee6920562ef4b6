"""An optional Airflow 2 DAG that lets rerun-bot do what the REST API cannot.

It runs `airflow dags backfill` for one date: one before the DAG's start date, or a run that the CLI once
backfilled. Copy this file into the DAG folder. Whoever may trigger this DAG can backfill any other, so give
that right to the bot alone. Airflow 3 does not need it.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import deque

import pendulum
from airflow import DAG
from airflow.exceptions import AirflowFailException
from airflow.jobs.job import Job
from airflow.models import DagModel, DagRun
from airflow.models.param import Param
from airflow.operators.python import PythonOperator
from airflow.utils.session import create_session

TRIES = 4
LOGGED_LINES = 200  # of each try; a backfill reports its progress every second
NAME = {"type": "string", "pattern": r"^[\w.-]{1,250}$"}
ENDED = {"success", "failed", "upstream_failed", "skipped", "removed"}
# These would make the child parse only this DAG, or take itself for this task.
NOT_INHERITED = ("_AIRFLOW_PARSING_CONTEXT_", "AIRFLOW_CTX_")


def backfill(params):
    target = DagModel.get_dagmodel(params["dag_id"])
    if target is None:
        raise AirflowFailException(f"There is no DAG {params['dag_id']}.")
    if any(run.run_type != "backfill" for run in runs_of(params)):
        # A backfill would turn it into a run of its own kind, which the scheduler never restarts.
        raise AirflowFailException("That date has a run that no backfill made. Clear it instead.")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    environment["AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"] = "False"  # it deadlocks with a backfill
    command = command_for(params, target.fileloc)
    # The backfill sometimes dies on a lost connection or a false deadlock, and its exit code means little.
    # Another try starts only the tasks that have not run.
    for _ in range(TRIES):
        run_and_log(command, environment)
        while is_any_at_work(params):
            time.sleep(2)
        rows = rows_of(params)
        if {row.task_id for row in rows} == set(params["task_ids"]) and {row.state for row in rows} <= ENDED:
            close_run(params)
            return
    raise AirflowFailException(f"Some tasks have not ended after {TRIES} tries.")


def run_and_log(command, environment):
    # A pipe would stay open for as long as any worker outlives a crashed backfill.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        code = subprocess.run(command, env=environment, check=False, **streams).returncode
        output.seek(0)
        print("".join(deque(output, LOGGED_LINES)), f"The backfill exited with {code}.")


def command_for(order, file):
    date = pendulum.parse(order["logical_date"]).isoformat()
    tasks = "|".join(map(re.escape, order["task_ids"]))
    return [
        *(sys.executable, "-m", "airflow", "dags", "backfill", "--yes", f"--subdir={file}"),
        *(f"--start-date={date}", f"--end-date={date}", f"--task-regex=^({tasks})$"),
        f"--conf={json.dumps(order['conf'])}",
        *(["--ignore-dependencies"] if order["ignore_dependencies"] else []),
        *(["--mark-success"] if order["mark_success"] else []),
        *("--", order["dag_id"]),
    ]


def runs_of(order, **where):
    date = pendulum.parse(order["logical_date"])
    return DagRun.find(dag_id=order["dag_id"], execution_date=date, **where)


def rows_of(order):
    return [
        row for run in runs_of(order) for row in run.get_task_instances() if row.task_id in order["task_ids"]
    ]


def is_any_at_work(order):
    """Tasks can outlive a crashed backfill. Airflow never notices when one of them dies."""
    job_ids = [row.job_id for row in rows_of(order) if row.state == "running"]
    lately = pendulum.now("UTC").subtract(minutes=5)
    with create_session() as session:
        return session.query(Job).filter(Job.id.in_(job_ids), Job.latest_heartbeat > lately).count() > 0


def close_run(order):
    """The scheduler never ends a backfill's run, and one left open takes up a slot of its DAG for good."""
    with create_session() as session:
        for run in runs_of(order, session=session):
            if run.run_type == "backfill" and run.state not in ENDED:
                rows = run.get_task_instances(session=session)
                is_done = all(row.state in {"success", "skipped", "removed"} for row in rows)
                run.set_state("success" if rows and is_done else "failed")
                for row in rows:
                    if row.state in {"scheduled", "queued"}:
                        row.state = None


with DAG(
    "rerun_bot_companion",
    description="Runs one date of a backfill for rerun-bot.",
    schedule=None,
    start_date=pendulum.datetime(2000, 1, 1),
    is_paused_upon_creation=False,
    max_active_runs=2,  # each holds a worker and a pool slot while it waits for the tasks that it starts
    params={
        "dag_id": Param("dag_id", **NAME),
        "logical_date": Param("2000-01-01T00:00:00+00:00", type="string", format="date-time"),
        "task_ids": Param(["task_id"], type="array", minItems=1, items=NAME),
        "ignore_dependencies": Param(False, type="boolean"),
        "mark_success": Param(False, type="boolean"),
        "conf": Param({}, type="object"),
    },
):
    PythonOperator(
        task_id="backfill",
        python_callable=backfill,
        retries=0,
        on_failure_callback=lambda context: close_run(context["params"]),
    )
