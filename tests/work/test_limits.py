"""Each limit is refused with its number and the way out, before the read that would be expensive."""

from datetime import timedelta

import pytest

from bot.commands import parse
from bot.model import limits
from bot.model.request import Refusal
from tests.support.core import APPROVER, REQUESTER


@pytest.fixture
def core(start_core, proxy):
    return start_core(url=proxy.url)


def reads(proxy, part):
    return [each for each in proxy.requests if part in each.path]


def test_a_command_may_have_4000_characters():
    longest = "pause sales --reason ".ljust(4_000, "x")
    assert parse(longest).dag == "sales"
    with pytest.raises(Refusal, match="4,001 characters, and the limit is 4,000"):
        parse(f"{longest}x")


@pytest.mark.airflow(major=3)
def test_one_person_may_send_30_commands_a_minute(core):
    assert all(core.desk.admit(f"command {number}", REQUESTER) for number in range(30))
    with pytest.raises(Refusal, match="more than 30 commands in a minute"):
        core.desk.admit("one too many", REQUESTER)

    assert core.desk.admit("someone else's", APPROVER)
    core.ahead = timedelta(minutes=1)
    assert core.desk.admit("later", REQUESTER)


@pytest.mark.airflow(major=3)
def test_too_many_dags_are_refused_before_any_of_them_is_read(airflow, core, proxy, monkeypatch):
    airflow.add_dags(*(airflow.spec() for _ in range(3)))
    monkeypatch.setattr(limits, "DAGS", 2)

    message = core.refusal(f"{airflow.prefix}* 2024-06-01").message

    assert "That is 3 DAGs, and a plan holds at most 2. Narrow it" in message
    assert reads(proxy, "/dags/") == []


def test_too_many_runs_are_refused_before_their_tasks_are_read(airflow, core, proxy, monkeypatch):
    dag = airflow.add_dag(schedule="@hourly")
    dag.seed("2024-06-01..2024-06-02", "failed")
    monkeypatch.setattr(limits, "RUNS", 47)

    message = core.refusal(f"{dag} 2024-06 -f --tz UTC").message

    assert "That is 48 runs, and a plan holds at most 47. Narrow it" in message
    assert reads(proxy, "/taskInstances") == []


def test_a_backfill_of_too_many_dates_is_refused_before_they_are_listed(airflow, core, proxy):
    dag = airflow.add_dag(schedule="* * * * *")

    assert "runs, and a plan holds at most 10,000" in core.refusal(f"backfill {dag} 2024-06 --tz UTC").message
    assert reads(proxy, "/backfills") == reads(proxy, "/taskInstances") == []


def test_too_many_task_instances_are_refused_before_they_are_read(airflow, core, proxy, monkeypatch):
    dag = airflow.add_dag("a", "b", "c")
    dag.seed("2024-06-01..2024-08-31", "failed")
    monkeypatch.setattr(limits, "TASK_INSTANCES", 275)

    message = core.refusal(f"{dag} 2024-06..2024-08").message

    assert "That is 276 task instances, and a plan holds at most 275. Narrow it" in message
    assert not [each for each in reads(proxy, "/taskInstances") if dag.id in str(each.body)]
    assert "That is 276 task instances" in core.refusal(f"{dag} 2024-06..2024-08 -f").message


@pytest.mark.airflow(major=3)
def test_many_dags_that_are_too_large_together_are_refused_before_all_are_read(
    airflow, core, proxy, monkeypatch
):
    for dag in airflow.add_dags(*(airflow.spec("a", "b") for _ in range(3))):
        dag.seed("2024-06-01..2024-06-02", "failed")

    monkeypatch.setattr(limits, "TASK_INSTANCES", 5)
    assert "That is at least 8 task instances" in core.refusal(f"{airflow.prefix}* 2024-06").message
    monkeypatch.setattr(limits, "RUNS", 3)
    proxy.requests.clear()
    assert "That is at least 4 runs" in core.refusal(f"{airflow.prefix}* 2024-06").message
    assert reads(proxy, "/taskInstances") == []
