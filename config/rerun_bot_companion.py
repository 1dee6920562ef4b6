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

import pendulum
from airflow import DAG
from airflow.exceptions import AirflowFailException
from airflow.models import DagRun
from airflow.models.param import Param
from airflow.operators.python import PythonOperator

TRIES = 4
NAME = {"type": "string", "pattern": r"^[\w.-]{1,250}$"}
ENDED = {"success", "failed", "upstream_failed", "skipped", "removed"}
# These would make the child parse only this DAG, or take itself for this task.
NOT_INHERITED = ("_AIRFLOW_PARSING_CONTEXT_", "AIRFLOW_CTX_")


def command_for(order):
    date = pendulum.parse(order["logical_date"]).isoformat()
    tasks = "|".join(map(re.escape, order["task_ids"]))
    return [
        *(sys.executable, "-m", "airflow", "dags", "backfill", "--yes"),
        *(f"--start-date={date}", f"--end-date={date}", f"--task-regex=^({tasks})$"),
        f"--conf={json.dumps(order['conf'])}",
        *(["--ignore-dependencies"] if order["ignore_dependencies"] else []),
        *(["--mark-success"] if order["mark_success"] else []),
        *("--", order["dag_id"]),
    ]


def backfill(params):
    runs = DagRun.find(dag_id=params["dag_id"], execution_date=pendulum.parse(params["logical_date"]))
    if any(run.run_type != "backfill" for run in runs):
        # A backfill would turn it into a run of its own kind, which the scheduler never restarts.
        raise AirflowFailException("That date has a run that no backfill made. Clear it instead.")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    environment["AIRFLOW__SCHEDULER__SCHEDULE_AFTER_TASK_EXECUTION"] = "False"  # it deadlocks with a backfill
    # The backfill sometimes dies on a lost connection or a false deadlock, and its exit code means little.
    # Another try starts only the tasks that have not run.
    for _ in range(TRIES):
        subprocess.run(command_for(params), env=environment, stdin=subprocess.DEVNULL, check=False)
        if has_ended(params):
            return
    raise AirflowFailException(f"Some tasks have not ended after {TRIES} tries.")


def has_ended(order):
    runs = DagRun.find(dag_id=order["dag_id"], execution_date=pendulum.parse(order["logical_date"]))
    rows = [row for run in runs for row in run.get_task_instances() if row.task_id in order["task_ids"]]
    return {row.task_id for row in rows} == set(order["task_ids"]) and all(row.state in ENDED for row in rows)


with DAG(
    "rerun_bot_companion",
    description="Runs one date of a backfill for rerun-bot.",
    schedule=None,
    start_date=pendulum.datetime(2000, 1, 1),
    is_paused_upon_creation=False,
    max_active_runs=1,  # two backfills at once deadlock in the database
    params={
        "dag_id": Param("dag_id", **NAME),
        "logical_date": Param("2000-01-01T00:00:00+00:00", type="string", format="date-time"),
        "task_ids": Param(["task_id"], type="array", minItems=1, items=NAME),
        "ignore_dependencies": Param(False, type="boolean"),
        "mark_success": Param(False, type="boolean"),
        "conf": Param({}, type="object"),
    },
):
    PythonOperator(task_id="backfill", python_callable=backfill, retries=0)
