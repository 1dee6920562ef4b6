from datetime import UTC, datetime, timedelta

import pytest

from bot.model.request import Refusal
from tests.support.runbooks import runbook


def hours_ago(hours):
    return datetime.now(UTC) - timedelta(hours=hours)


def test_two_taps_repair_the_root_task_and_what_it_blocks(airflow, bot):
    dag = airflow.add_dag("a >> b >> c", "lone", zone="Asia/Tokyo")
    dag.seed("2024-06-01", {"a": "failed"}, ended=hours_ago(30))
    dag.seed("2024-06-02..2024-06-03", {"a": "failed"}, ended=hours_ago(2), error="no rows for <!here>")

    listing = bot.private(airflow.prefix + "*")

    assert f"{dag} › a" in listing.text
    assert "blocks 4 tasks" in listing.text
    assert f"2 runs: 2024-06-02, 2024-06-03 ({airflow.tokyo})" in listing.text
    assert "no rows for <!here>" in listing.text
    assert not listing.mentions
    card = bot.press(listing, "Rerun")
    bot.approve(card, bot.requester)
    bot.outcome(card)
    assert dag.ran() == [(day, name) for day in ("2024-06-02", "2024-06-03") for name in "abc"]


def test_the_nights_runbook_leads_from_the_failure_to_its_log_and_its_repair(airflow, start_bot):
    dag = airflow.add_dag("fetch_rates >> convert", owner="treasury", doc="Safe to rerun.")
    dag.seed("2024-06-01", {"fetch_rates": "failed"}, ended=hours_ago(1), error="rates timed out")
    bot = start_bot(airflow, rules=[{"dags": dag.id}])

    failures, status, log = map(bot.private, runbook("Woken", payments=dag))

    assert "rates timed out" in failures.text
    assert "owner treasury" in status.text
    assert "Safe to rerun." in status.text
    assert "rates timed out" in log.text
    assert f"{airflow.url}/dags/{dag}" in str(log.blocks)
    bot.outcome(bot.approve(bot.press(log, "Rerun"), bot.requester))
    assert dag.ran() == [("2024-06-01", "convert"), ("2024-06-01", "fetch_rates")]


def test_an_outage_is_listed_newest_first_with_one_button_for_all_of_it(airflow, asker, proxy):
    hidden, stray, *dags = airflow.add_dags(*(airflow.spec("a >> b", name=f"d{n:02}") for n in range(11)))
    for number, dag in enumerate(dags):
        dag.seed("2024-06-01", {"a": "failed"}, ended=hours_ago(2 + number / 10))
    hidden.seed("2024-06-01", {"a": "failed"}, ended=hours_ago(2))
    stray.seed("2024-06-01", {"a": "failed"}, ended=hours_ago(20))
    asker.rules.insert(0, {"dags": hidden.id, "requesters": ["UOTHER"], "approvers": ["UOTHER"]})
    asker.entries["prod"] = airflow.entry(url=proxy.url)

    reply = asker("")

    assert hidden.id not in reply.text + str(reply.offers)
    assert [line.split()[0] for line in reply.text.splitlines() if "›" in line] == [d.id for d in dags[:7]]
    assert f"Left out: 3 more failed tasks, in {dags[7]}, {dags[8]} and {stray}." in reply.text
    assert sum("/logs/" in request.path for request in proxy.requests) == 7
    assert not proxy.writes
    repaired = asker.planned(reply.button("Rerun all of the last"))
    assert repaired == [(dag.id, "2024-06-01", name) for dag in dags for name in "ab"]
    with pytest.raises(Refusal, match="may not read"):
        asker(hidden.id)


def test_a_quiet_dag_shows_only_its_latest_failed_runs(airflow, asker):
    dag = airflow.add_dag("a, b >> c")
    dag.seed("2024-06-01..2024-06-07", {"a": "failed"})
    dag.seed("2024-06-08", {"b": "failed"})
    dag.seed("2024-06-09", "success", run_state="failed")

    reply = asker(dag.id)

    assert "No task failed in the last 24 hours" in reply.text
    assert "Only the latest 5 are shown. No task failed in 1 run" in reply.text
    assert asker.planned(reply.button("Rerun")) == [(dag.id, "2024-06-08", name) for name in "bc"]
    days = {day for _, day, _ in asker.planned(reply.button("Rerun all 2"))}
    assert days == {f"2024-06-0{day}" for day in (5, 6, 7, 8)}


def test_someone_who_may_only_read_gets_no_rerun_button_and_a_lost_log_hides_no_failure(
    airflow, asker, proxy
):
    dag = airflow.add_dag()
    dag.seed("2024-06-01", "failed", ended=hours_ago(1))
    asker.rules = [{"dags": dag.id, "requesters": ["UOTHER"]}]
    asker.entries["prod"] = airflow.entry(url=proxy.url)
    proxy.answer(403, match="/logs/", times=None)

    reply = asker(dag.id)

    assert reply.labels == ["Show log"]
    assert reply.code == ["(its log could not be read)"]
