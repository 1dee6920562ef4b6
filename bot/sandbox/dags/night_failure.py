"""An Airflow DAG whose last run has just failed."""

from demo_parts import DEMO_STARTED, after_each_interval, june, step
from either_airflow import DAG

RUNBOOK = """\
Settles yesterday's card payments.

If `fetch_rates` times out, rerun the failed tasks: the rates service is usually back within minutes.
"""

with DAG(
    "payments",
    schedule=after_each_interval("0 0 * * *"),
    start_date=june(1),
    end_date=DEMO_STARTED.start_of("day").subtract(days=1),
    catchup=False,
    default_args={"owner": "payments-team"},
    doc_md=RUNBOOK,
):
    step("read_orders") >> step("fetch_rates") >> step("settle") >> step("publish")
