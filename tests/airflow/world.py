"""The DAGs that the adapter is tried on, in a real Airflow."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bot.airflow.api import Airflow
from bot.model.dag import ENDED, Tick, label
from bot.sandbox.airflow.process import wait_for
from bot.sandbox.airflow.server import AirflowServer

DAY = timedelta(days=1)
JUNE_1 = datetime(2024, 5, 31, 15, tzinfo=UTC)  # midnight in Tokyo
NAMES = [
    "daily",
    "graph",
    "held",
    "wide",
    "mixed",
    "filled",
    "ended",
    "source",
    "child",
    "consumer",
    "waiter",
]

SOURCE = """# airflow DAG
from datetime import timedelta
import pendulum
from airflow import __version__
from airflow.timetables.interval import CronDataIntervalTimetable
from either_airflow import *
from recorded import body

START = pendulum.datetime(2024, 6, 1, tz="Asia/Tokyo")
TABLE = Asset("s3://PREFIX/table")

def dag(name, schedule=None, **more):
    return DAG(f"PREFIX_{name}", schedule=schedule, **{"start_date": START, "catchup": False, **more})

def task(name, **more):
    return PythonOperator(task_id=name, python_callable=body, **more)

def mapped(name):
    return PythonOperator.partial(task_id=name, python_callable=body).expand(op_args=[[], [], []])

with dag("daily", "@daily", catchup=True, tags=["PREFIX"], doc_md="Sales.", max_active_runs=3,
         dagrun_timeout=timedelta(hours=2), default_args={"owner": "ana"},
         params={"key": Param("ok", type="string", maxLength=3)}):
    task("extract") >> [task("load", depends_on_past=True), mapped("part")]
with dag("graph"):
    task("load"), mapped("part")
    if not __version__.startswith("2.6."):
        start = task("start").as_setup()
        start >> task("work") >> task("stop").as_teardown(setups=start)
with dag("held", timedelta(hours=6)):
    task("first") >> task("second"), mapped("part")
with dag("wide"):
    [task(f"t{n}") for n in range(4)]
with dag("mixed"):
    task("only")
with dag("filled", "@daily"):
    task("only")
with dag("ended", CronDataIntervalTimetable("0 0 * * *", "UTC"), end_date=START):
    task("only")
with dag("source"):
    task("produce", outlets=[TABLE])
    TriggerDagRunOperator(task_id="launch", trigger_dag_id="{{ 'PREFIX_' ~ 'child' }}")
    ExternalTaskMarker(task_id="marker", external_dag_id="PREFIX_waiter", external_task_id="wait")
with dag("child"):
    task("only")
with dag("consumer", [TABLE]):
    task("only")
with dag("waiter"):
    ExternalTaskSensor(task_id="wait", external_dag_id="PREFIX_source", poke_interval=1)
"""


def tick(day):
    return Tick(JUNE_1 + day * DAY, JUNE_1 + day * DAY, JUNE_1 + (day + 1) * DAY)


@dataclass
class World:
    server: AirflowServer
    adapter: Airflow
    prefix: str

    def __getitem__(self, name):
        return f"{self.prefix}_{name}"

    def create(self, name, run_id, day):
        self.adapter.create_run(self[name], run_id, tick(day), conf=None, note="made for a test")

    def tasks(self, name, run_id):
        return {label(task.key): task for task in self.adapter.task_instances([self[name]], [run_id])}

    def finish(self, name, run_id):
        self.adapter.set_paused(self[name], False)
        wait_for(f"{run_id} to end", lambda: self.adapter.run(self[name], run_id).state in ENDED, seconds=240)
        return self.tasks(name, run_id)
