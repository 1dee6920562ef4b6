"""Starting, watching and stopping `rerun-bot serve`. None of this calls Airflow."""

import json
import re
from pathlib import Path

import pytest

from bot.sandbox.airflow.process import HOST, free_port


@pytest.fixture
def start(start_bot):
    entry = {"url": f"http://{HOST}:{free_port()}", "auth": {"type": "token", "token_env": "UNUSED"}}
    return lambda **options: start_bot(airflows={"prod": entry}, **options)


def refusal(bot):
    assert bot.process.wait(60) == 1
    assert "Traceback" not in bot.log
    return bot.log.splitlines()[-1]


def test_it_serves_health_and_metrics_logs_json_and_drains(start):
    bot = start(env={"SLACK_CLIENT_ID": "1", "SLACK_CLIENT_SECRET": "2"})
    bot.private("help")
    assert b'rerun_bot_slack_events_total{kind="command"} 1.0' in bot.get("/metrics").data
    documented = re.findall(
        r"`(rerun_bot_\w+)", Path(__file__).parents[2].joinpath("docs/deploying.md").read_text()
    )
    assert [name for name in documented if name not in bot.get("/metrics").data.decode()] == []
    assert (bot.leads, bot.get("/slack/events").status) == (True, 404)
    assert "Another rerun-bot is using" in refusal(start(database=bot.database, wait=False))
    assert bot.stop() == 0
    assert [json.loads(line)["event"] for line in bot.log.splitlines()] == [
        "serving",
        "asked",
        "draining",
        "stopped",
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mode": "http", "env": {"SLACK_SIGNING_SECRET": ""}}, "SLACK_SIGNING_SECRET is not set"),
        (
            {"env": {"SLACK_APP_TOKEN": "xapp-wrong"}},
            "Slack refused the bot (apps.connections.open: invalid_auth)",
        ),
        ({"database": "sqlite:////no/such/folder/bot.db"}, "/no/such/folder, does not exist"),
        ({"database": f"postgresql://bot:hunter2@{HOST}:{free_port()}/bot"}, "Cannot use the database"),
    ],
    ids=["no secret", "wrong token", "no folder", "no database"],
)
def test_a_bad_start_ends_with_one_plain_line(slack, start, options, words):
    slack.expect_rejections("invalid_auth")
    bot = start(wait=False, **options)
    assert words in refusal(bot)
    assert "hunter2" not in bot.log


def test_health_follows_the_database(start, postgres_server, postgres):
    bot = start(database=postgres)
    postgres_server.stop()
    try:
        assert b"the database does not answer" in bot.get("/healthz").data
        assert bot.get("/metrics").status == 200
    finally:
        postgres_server.start()
    bot.wait_healthy()
