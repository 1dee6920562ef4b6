"""An Airflow DAG whose days are Tokyo's, which Airflow's API reports as UTC."""

import pendulum
from demo_parts import step
from either_airflow import DAG

with DAG("backfill_test", schedule="@daily", start_date=pendulum.tomorrow("Asia/Tokyo"), catchup=False):
    step("get_logical_date") >> [step("echo_hello"), step("echo_world")]
