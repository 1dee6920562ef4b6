"""What the demo's DAGs share."""

import pendulum
from airflow.timetables.interval import CronDataIntervalTimetable
from either_airflow import PythonOperator
from recorded import HOME, body

# Each DAG ends with its history, so that none starts a run by itself.
DEMO_STARTED = pendulum.parse((HOME / "demo_started").read_text())


def june(day):
    return pendulum.datetime(2024, 6, day)


def after_each_interval(cron):
    """Airflow 2's meaning of a cron line, on both majors."""
    return CronDataIntervalTimetable(cron, timezone="UTC")


def step(task_id):
    return PythonOperator(task_id=task_id, python_callable=body)
