"""Three Airflow DAGs that feed each other. Only the bot's rules know that they do."""

from demo_parts import june, step
from either_airflow import DAG

TEN_DAYS = {"schedule": "@daily", "start_date": june(1), "end_date": june(10), "catchup": False}

with DAG("ingest", **TEN_DAYS):
    step("download") >> step("load_raw")

with DAG("marts", **TEN_DAYS):
    step("build_marts")

with DAG("report", **TEN_DAYS):
    step("build_report") >> step("send_invoice")
