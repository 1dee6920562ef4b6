"""Puts the demo's DAGs and their history into a sandbox Airflow."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from graphlib import TopologicalSorter
from zoneinfo import ZoneInfo

from bot.sandbox.airflow.history import record
from bot.sandbox.airflow.ledger import give_order
from bot.sandbox.airflow.past import PastRun, PastTask
from bot.sandbox.airflow.process import wait_for
from bot.sandbox.airflow.server import INSIDE, AirflowServer

HOUR, DAY = timedelta(hours=1), timedelta(days=1)

BACKFILL_TEST_FAILURES = {
    "2024-05-31": "echo_hello",
    "2024-06-01": "get_logical_date",
    "2024-06-02": "echo_world",
    "2024-06-03": "get_logical_date",
}
TABLES = ("accounts", "clicks", "inventory", "orders", "refunds", "reviews", "shipments", "visits")
WAREHOUSE = tuple(f"load_{table}" for table in TABLES)
CHAIN = ("ingest", "marts", "report")
UNPAUSED = ("backfill_test", "daily_sales", "export_customers", "payments", *WAREHOUSE, *CHAIN)
DAG_IDS = (*UNPAUSED, "archive_logs")

Failures = Mapping[datetime, tuple[str, str]]  # by logical date: the task, and its error


def seed_demo(server: AirflowServer) -> None:
    """Returns when every story is ready to be played. Whatever is rerun will succeed."""
    now = datetime.now(UTC)
    (server.home / "demo_started").write_text(now.isoformat())
    files = {file.name: file.read_text() for file in INSIDE.glob("*.py")}
    server.deploy(files, DAG_IDS)  # a new DAG is paused
    _june_2024(server)
    _outage(server, now.replace(minute=0, second=0, microsecond=0))
    _night_failure(server, now)
    server.deploy(files, DAG_IDS)  # a parse moves each DAG's next run past its history
    server.set_paused(UNPAUSED, False)
    unfinished = "SELECT 1 FROM dag_run WHERE dag_id = 'payments' AND state IN ('queued', 'running')"
    wait_for("the payments DAG to fail", lambda: not server.sql(unfinished))


def _june_2024(server: AirflowServer) -> None:
    def june(days: Iterable[int], hour: int = 0) -> list[datetime]:
        return [datetime(2024, 6, day, hour, tzinfo=UTC) for day in days]

    def seed(dag_id: str, dates: Iterable[datetime], interval: timedelta, failures: Failures) -> None:
        record(server, dag_id, _runs(server, dag_id, dates, interval, failures))

    plain_daily = DAY if server.major == 2 else timedelta()  # on Airflow 3 its interval has no length
    in_tokyo = {
        datetime.fromisoformat(day).replace(tzinfo=ZoneInfo("Asia/Tokyo")): (task, "Connection reset by peer")
        for day, task in BACKFILL_TEST_FAILURES.items()
    }
    seed("backfill_test", in_tokyo, plain_daily, in_tokyo)
    bad_row = dict.fromkeys(june([7], hour=2), ("transform", "Row 18204 has no currency"))
    seed("daily_sales", june([1, 2, 3, 6, 7, 8, 9, 10], hour=2), DAY, bad_row)
    seed("archive_logs", june([1, 2]), DAY, {})
    for dag_id in CHAIN:
        seed(dag_id, june(range(1, 11)), plain_daily, {})


def _outage(server: AirflowServer, hour: datetime) -> None:
    for dag_id in WAREHOUSE:
        failures = {hour - 3 * HOUR: ("load", "Could not connect to the warehouse: connection refused")}
        if dag_id == "load_orders":
            failures[hour - 2 * DAY] = ("extract", "The orders file has no header")
        dates = [hour - HOUR * ago for ago in range(54, 0, -1)]
        record(server, dag_id, _runs(server, dag_id, dates, HOUR, failures))


def _night_failure(server: AirflowServer, now: datetime) -> None:
    """The last run is left to the scheduler, so that its failure and its log are real."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    *earlier, last = _runs(server, "payments", [today - DAY * ago for ago in range(7, 0, -1)], DAY, {})
    first, *rest = last.tasks
    waiting = [first, *(replace(task, state=None) for task in rest)]
    where = {"run_id": last.run_id, "task_id": "fetch_rates", "try_number": 1}
    give_order(server, "payments", where, {"fail": "The rates service did not answer within 30 seconds"})
    started = now - timedelta(seconds=5)
    record(server, "payments", [*earlier, replace(last, state="queued", started=started, tasks=waiting)])


def _runs(
    server: AirflowServer, dag_id: str, dates: Iterable[datetime], interval: timedelta, failures: Failures
) -> list[PastRun]:
    tasks = server.rest("GET", f"/dags/{dag_id}/tasks")["tasks"]
    upstream = {
        task["task_id"]: [each["task_id"] for each in tasks if task["task_id"] in each["downstream_task_ids"]]
        for task in tasks
    }
    runs = []
    for date in dates:
        failed, error = failures.get(date, ("", ""))
        states: dict[str, str] = {}
        for name in TopologicalSorter(upstream).static_order():
            is_blocked = any(states[each] != "success" for each in upstream[name])
            states[name] = "upstream_failed" if is_blocked else "failed" if name == failed else "success"
        past = [PastTask(name, state, error=error) for name, state in states.items()]
        end = date + interval
        runs.append(PastRun(date, (date, end), end, "failed" if failed else "success", past))
    return runs
