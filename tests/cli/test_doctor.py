import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from bot.cli import main
from bot.store.database import Database
from tests.inspect.records import UNUSED, Records
from tests.support.bot import write_config


@pytest.fixture
def doctor(slack, tmp_path):
    def run(entry=UNUSED, rules=({"dags": "*"},), env=None, mode="socket", database=None):
        settings = {
            "database": database or f"sqlite:///{tmp_path}/bot.db",
            "slack": {"api_url": slack.api_url, "mode": mode},
        }
        config = write_config(tmp_path, {"prod": entry}, rules, **settings)
        arguments = ["doctor", "--config", config]
        return CliRunner().invoke(main, arguments, env=slack.env | (env or {}), catch_exceptions=False)

    return run


def faults(result, heading=""):
    """Under one heading, if given. Each must have its mend on the next line."""
    found, under, lines = [], "", result.stdout.splitlines()
    for number, line in enumerate(lines):
        under = under if line.startswith(" ") else line
        if line.startswith("  FAULT") and under.startswith(heading):
            assert lines[number + 1].startswith(" " * 9)
            found.append(line.removeprefix("  FAULT  "))
    assert result.exit_code == int("FAULT" in result.stdout)
    return found


def test_a_sound_setup_has_no_fault_and_nothing_is_written(airflow, doctor, proxy, slack, tmp_path):
    dag = airflow.add_dag("a >> send_mail", zone="Asia/Tokyo")
    dag.seed("2024-06-01", "failed")
    before = dag.snapshot()
    people = {"requesters": ["UREQUESTER"], "approvers": ["SAPPROVERS"]}
    rule = {"dags": dag.id, "protect": "send_*", "timezone": "Asia/Tokyo", **people}

    result = doctor(airflow.entry(url=proxy.url), [rule])

    assert faults(result) == []
    assert f"Airflow {airflow.version} answers" in result.stdout
    assert ("rerun_bot_companion" in result.stdout) == (airflow.major == 2)
    assert all(write.status >= 400 for write in proxy.writes)
    assert dag.snapshot() == before
    assert [file.suffix for file in tmp_path.iterdir()] == [".yaml"]
    reads = {"auth.test", "apps.connections.open", "users.info", "usergroups.users.list", "blocks.validate"}
    assert {call.method for call in slack.calls} == reads
    assert not slack.connections


def test_rules_that_do_not_do_what_they_seem_to_are_faults(airflow, doctor):
    sales, tokyo, unclear = airflow.add_dags(
        airflow.spec("send_mail", name="sales"),
        airflow.spec(name="tokyo", zone="Asia/Tokyo"),
        airflow.spec(name="unclear", schedule="@hourly", zone="Asia/Tokyo"),
    )
    for dag in (sales, tokyo):
        dag.seed("2024-06-01", "success")
    rules = [
        {"dags": sales.id, "protect": "sned_mail", "feeds": tokyo.id + "o"},
        {"dags": sales.id + "*"},
        {"dags": airflow.unique("gone"), "approvers": []},
        {"dags": tokyo.id, "timezone": "Europe/Berlin"},
        {"dags": unclear.id, "requesters": ["UREQUESTER"], "approvers": ["UREQUESTER"]},
    ]

    result = doctor(airflow.entry(), rules)

    expected = [
        f"{tokyo} (the rule says Europe/Berlin, its ticks say UTC+09:00)",
        'protects "sned_mail", which matches no task. Did you mean send_mail?',
        f'feeds "{tokyo}o", which is no DAG',
        "falls under rule 1 first",
        "needs 1 approval, but names no approver",
        f'"{airflow.prefix}gone" matches no DAG',
        "nobody counts towards their own plan",
    ]
    for words, found in zip(expected, faults(result), strict=True):
        assert words in found
    assert (f"ask which zone is meant for {unclear}." in result.stdout) == airflow.server.is_at_least("2.8")


def test_a_wrong_password_and_a_weak_role_are_named(airflow, doctor):
    login = {"type": "password", "username": "viewer", "password_env": "VIEWER"}
    entry, rules = airflow.entry(auth=login), [{"dags": airflow.add_dag().id}]

    [weak] = faults(doctor(entry, rules, {"VIEWER": "viewer"}))
    refused = doctor(entry, rules, {"VIEWER": "hunter2"})

    assert "account lacks" in weak
    assert len(faults(refused, "Airflow prod")) == 1
    assert "airflow.prod.auth" in refused.stdout
    assert "hunter2" not in refused.stdout


def test_each_fault_in_slack_is_named(doctor, slack):
    slack.expect_rejections("invalid_auth", "no_such_subteam", "not_allowed_token_type")
    slack.remove_scope("files:write")
    slack.fail("blocks.validate", "invalid_blocks")
    rule = {"dags": "*", "requesters": ["UGUEST"], "approvers": ["SGONE"]}

    found = faults(doctor(rules=[rule], env={"SLACK_APP_TOKEN": "xapp-wrong"}), "Slack")

    for words, each in zip(
        ["files:write", "APP_TOKEN", "SGONE", "UGUEST", "largest card"], found, strict=True
    ):
        assert words in each
    found = faults(
        doctor(env={"SLACK_BOT_TOKEN": "xoxb-wrong", "SLACK_SIGNING_SECRET": ""}, mode="http"), "Slack"
    )
    assert found == [
        "The environment variable SLACK_SIGNING_SECRET is not set.",
        "Slack refuses SLACK_BOT_TOKEN (invalid_auth).",
    ]
    with slack.outage():
        assert "does not answer" in faults(doctor(), "Slack")[0]


def test_an_existing_sqlite_file_is_judged_and_left_as_it_was(doctor, tmp_path):
    Records(tmp_path).close()
    file = tmp_path / "bot.db"
    before = file.read_bytes()

    assert "in today's format" in doctor().stdout
    assert (list(tmp_path.glob("bot.db*")), file.read_bytes()) == ([file], before)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'later'")
    assert "newer rerun-bot" in faults(doctor(), "Database")[0]
    file.write_text("This is no database. " * 10)
    assert "cannot be read" in faults(doctor(), "Database")[0]
    assert "does not exist" in faults(doctor(database=f"sqlite:///{tmp_path}/no/bot.db"), "Database")[0]


def test_postgres_gets_no_tables_and_its_password_is_not_shown(doctor, postgres):
    assert "no tables yet" in doctor(database=postgres).stdout
    engine = Database(postgres).engine
    assert sa.inspect(engine).get_table_names() == []
    engine.dispose()
    wrong = sa.make_url(postgres).set(password="hunter2").render_as_string(hide_password=False)

    result = doctor(database=wrong)

    assert "cannot be read" in faults(result, "Database")[0]
    assert "hunter2" not in result.stdout
