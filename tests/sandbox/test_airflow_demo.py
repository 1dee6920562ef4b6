"""The demo's DAGs and history."""

from datetime import UTC, datetime, timedelta

from bot.sandbox.airflow.demo import DAG_IDS, WAREHOUSE, seed_demo
from bot.sandbox.airflow.ledger import executions


def test_the_demo_has_its_failures_and_starts_no_run_by_itself(airflow):
    ids, start = list(DAG_IDS), datetime.now(UTC)
    airflow.server.set_paused(ids, True)
    airflow.sql("DELETE FROM dag_run WHERE dag_id = ANY(%s)", [ids])  # a kept server may hold an earlier demo

    seed_demo(airflow.server)

    failed = airflow.sql("SELECT * FROM task_instance WHERE dag_id = ANY(%s) AND state = 'failed'", [ids])
    recent = {row["dag_id"]: row for row in failed if row["end_date"] > start - timedelta(hours=6)}
    assert set(recent) == {"payments", *WAREHOUSE}
    tagged = airflow.rest("GET", "/dags?tags=warehouse")["dags"]
    assert {dag["dag_id"] for dag in tagged} == set(WAREHOUSE)
    assert {(row["run_id"], row["task_id"]) for row in failed if row["dag_id"] == "backfill_test"} == {
        ("scheduled__2024-05-30T15:00:00+00:00", "echo_hello"),
        ("scheduled__2024-05-31T15:00:00+00:00", "get_logical_date"),
        ("scheduled__2024-06-01T15:00:00+00:00", "echo_world"),
        ("scheduled__2024-06-02T15:00:00+00:00", "get_logical_date"),
    }
    log = f"/dags/payments/dagRuns/{recent['payments']['run_id']}/taskInstances/fetch_rates/logs/1"
    assert "The rates service did not answer" in str(airflow.rest("GET", log))
    assert [each.name for each in executions(airflow.server, *ids) if each.start > start] == ["fetch_rates"]
    due = "SELECT dag_id FROM dag WHERE dag_id = ANY(%s) AND next_dagrun IS NOT NULL AND NOT is_paused"
    assert airflow.sql(due, [ids]) == [{"dag_id": "backfill_test"}]  # its start date is tomorrow
