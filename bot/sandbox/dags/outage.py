"""Hourly Airflow DAGs that all load into one warehouse."""

from demo_parts import DEMO_STARTED, after_each_interval, june, step
from either_airflow import DAG

for table in ("accounts", "clicks", "inventory", "orders", "refunds", "reviews", "shipments", "visits"):
    with DAG(
        f"load_{table}",
        schedule=after_each_interval("0 * * * *"),
        start_date=june(1),
        end_date=DEMO_STARTED.start_of("hour").subtract(hours=1),
        catchup=False,
        tags=["warehouse"],
        default_args={"owner": "data-platform"},
    ):
        step("extract") >> step("load") >> step("check")
