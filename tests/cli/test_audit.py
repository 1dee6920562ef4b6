import csv
import io
import json
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.model.case import Person
from bot.model.request import Verb
from tests.inspect.records import APPROVER, UNUSED, Records
from tests.support.bot import plan_id, write_config


def audit(config, *options):
    return CliRunner().invoke(main, ["audit", "--config", config, *options], catch_exceptions=False)


def lines(config, *options):
    return [json.loads(line) for line in audit(config, "--format", "jsonl", *options).stdout.splitlines()]


@pytest.fixture(params=["sqlite", "postgres"])
def records(request, tmp_path):
    url = request.getfixturevalue("postgres") if request.param == "postgres" else None
    with closing(Records(tmp_path, database=url)) as made:
        yield made


def test_the_trail_holds_each_write_but_no_conf_value_and_no_log_text(airflow, bot):
    dag = airflow.add_dag(schedule=None)
    dag.fail(message="private log text")
    card = bot.ask(f'trigger {dag} --conf {{"key": "hunter2"}} --reason late file')
    bot.approve(card)
    bot.outcome(card)

    rows = [row for row in lines(bot.config) if row["plan"] == plan_id(card)]

    assert [row["event"] for row in rows] == ["asked", "approved", "wrote", "ended"]
    assert [row["person_id"] for row in rows[:2]] == [bot.requester, bot.approver]
    assert dag.id in rows[2]["detail"]
    assert (rows[-1]["reason"], rows[-1]["outcome"]) == ("late file", "finished (runs: 1 failed)")
    everything = audit(bot.config).stdout + bot.private(f"history {dag}").text
    assert everything.count("late file") == 5
    assert "hunter2" not in everything
    assert "private log text" not in everything


def test_since_goes_by_the_time_of_each_event_and_freezes_are_listed(records):
    plan = records.propose("sales")
    records.propose("stock", dry_run=True)
    records.say(Verb.FREEZE, reason="down")
    records.say(Verb.THAW, by=APPROVER)
    records.desk.cancel(plan, APPROVER)

    assert [row["event"] for row in lines(records.config)] == ["asked", "froze", "thawed", "cancelled"]
    late = lines(records.config, "--since", "2024-06-01T13:00+09:00")
    assert [(row["at"], row["event"], row["plan"]) for row in late] == [
        ("2024-06-01T04:00:00Z", "thawed", None),
        ("2024-06-01T04:00:00Z", "cancelled", plan),
    ]
    assert lines(records.config, "--since", "2024-06-02") == []


def test_no_cell_of_the_csv_is_a_formula(records):
    reason = '=HYPERLINK("x"),\n+1'
    records.propose("-sales", by=Person("UASKER", "@SUM(1)"), reason=reason)

    [row] = csv.DictReader(io.StringIO(audit(records.config).stdout))

    assert (row["reason"], row["person"], row["dags"]) == (f"'{reason}", "'@SUM(1)", "'-sales")
    assert not any(cell.startswith(tuple("=+-@")) for cell in row.values())


def test_a_wrong_database_or_date_is_an_error_and_creates_nothing(tmp_path):
    config = write_config(tmp_path, {"prod": UNUSED}, database=f"sqlite:///{tmp_path}/typo.db")

    absent, undated = audit(config), audit(config, "--since", "01/06/2024")

    assert (absent.exit_code, absent.stdout) == (1, "")
    assert "never used this database" in absent.stderr
    assert "such as 2024-06-01" in undated.stderr
    assert list(tmp_path.iterdir()) == [config]
