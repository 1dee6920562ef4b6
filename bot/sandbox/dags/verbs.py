"""Airflow DAGs to backfill, mark, trigger, pause and unpause."""

from demo_parts import after_each_interval, june, step
from either_airflow import DAG, Param

with DAG(
    "daily_sales",
    schedule=after_each_interval("0 2 * * *"),
    start_date=june(1),
    end_date=june(11),
    catchup=False,
):
    step("extract") >> step("transform") >> step("load")

with DAG(
    "export_customers",
    schedule=None,
    start_date=june(1),
    params={
        "region": Param("eu", type="string", enum=["eu", "us", "apac"]),
        "limit": Param(1000, type="integer", minimum=1),
    },
):
    step("query") >> step("upload")

with DAG(
    "archive_logs",
    schedule=after_each_interval("0 0 * * *"),
    start_date=june(1),
    end_date=june(5),
    catchup=True,
):
    step("compress")
