"""Each no is private and plain, gives the cause and the next step, and writes nothing."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bot.sandbox.airflow.process import HOST, free_port

pytestmark = pytest.mark.airflow(major=3)


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01", "failed")
    before = dag.snapshot()
    yield dag
    assert dag.snapshot() == before


def test_a_mistyped_command_gets_its_cause_and_the_nearest_thing(dag, bot):
    unknown = bot.private(f"{dag}x 2024-06-01")
    assert f'no DAG named "{dag}x". Did you mean {dag}' in unknown.text
    assert "2024-06-31" in bot.private(f"{dag} 2024-06-31").text
    assert "Put the earlier date first" in bot.private(f"{dag} 2024-06-02..2024-06-01").text
    assert "--only-failed" in bot.private(f"{dag} 2024-06-01 --only-faild").text
    assert "--only-failed" in bot.private("help clear").text
    assert bot.slack.messages(bot.channel) == []
    assert bot.press(unknown, f"Use {dag}").text.startswith(f"Rerun 1 task in {dag}?")


def test_a_wrong_password_and_an_unreachable_airflow_are_named(airflow, dag, slack, start_bot):
    login = airflow.entry()["auth"] | {"password_env": "WRONG_PASSWORD"}
    airflows = {
        "locked": airflow.entry(auth=login),
        "gone": airflow.entry(url=f"http://{HOST}:{free_port()}"),
    }
    bot = start_bot(airflows=airflows, env={"WRONG_PASSWORD": "not-the-password"})
    locked, gone = (bot.private(f"{dag} 2024-06-01 --env {env}").text for env in airflows)
    assert "WRONG_PASSWORD" in locked
    assert airflows["gone"]["url"] in gone
    assert "not-the-password" not in slack.transcript() + bot.log
    assert "Traceback" not in slack.transcript() + bot.log


def test_the_bot_posts_only_where_it_is_invited_and_no_outsider_can_read(airflow, dag, slack, start_bot):
    slack.add_channel("CPARTNERS", shared=True)
    bot = start_bot(airflow, shared_channels=["CPARTNERS"])
    slack.expect_rejections("channel_not_found", "not_in_channel")
    for bot.channel, words in {
        "CGENERAL": "/invite",
        "CPRIVATE": "/invite",
        "CSHARED": "shared with another",
    }.items():
        assert words in bot.private(f"{dag} 2024-06-01").text
    assert slack.messages() == []

    bot.channel = "CPARTNERS"
    card = bot.ask(f"{dag} 2024-06-01")
    slack.fail("chat.postMessage", "not_in_channel")  # removed since Slack was last asked
    assert "/invite" in bot.private(f"{dag} 2024-06-01").text
    with closing(sqlite3.connect(bot.database.removeprefix("sqlite:///"))) as database:
        assert database.execute("SELECT card FROM plans WHERE state = 'proposed'").fetchall() == [(card.ts,)]


def test_guests_bots_outsiders_and_failed_look_ups_get_a_private_no(airflow, dag, slack, start_bot):
    bot = start_bot(airflow, rules=[{"dags": "*", "requesters": ["SONCALL"], "approvers": ["SAPPROVERS"]}])
    card = bot.ask(f"{dag} 2024-06-01")
    for user in ("UGUEST", "UOUTSIDER", "UOTHERBOT"):
        assert "Only full members" in bot.private(f"{dag} 2024-06-01", user).text
        for button in ("approve", "cancel"):
            assert "Only full members" in bot.press(card, button, user).text
    assert "You may not" in bot.press(card, "approve", "UBYSTANDER").text
    slack.fail("users.info", times=None)
    assert "could not ask Slack who you are" in bot.press(card, "approve", "UAPPROVER").text
    assert (slack.messages(), len(card.versions)) == ([card], 1)


def test_a_fault_shows_a_reference_that_the_log_explains(dag, slack, bot):
    with closing(sqlite3.connect(bot.database.removeprefix("sqlite:///"))) as database:
        database.execute("DROP TABLE bodies")
    text = bot.private(f'backfill {dag} 2024-06-02 --conf {{"key": "hunter2"}}').text
    reference = text.removesuffix(".").split()[-1]
    assert "bodies" not in text
    assert "no such table: bodies" in next(line for line in bot.log.splitlines() if reference in line)
    assert not any(secret in bot.log for secret in ("hunter2", "/respond/", *slack.env.values()))


@pytest.mark.parametrize("mode", ["socket", "http"])
def test_a_hundred_commands_at_once_are_all_acknowledged_and_answered(airflow, dag, slack, start_bot, mode):
    bot, people = start_bot(airflow, mode=mode), [f"UPERSON{n % 20}" for n in range(100)]
    for person in set(people):
        slack.add_person(person)
    with ThreadPoolExecutor(100) as pool:
        deliveries = list(pool.map(lambda person: slack.command(f"{dag} 2024-06-01", person), people))
    assert [each.error for each in deliveries] == [None] * 100
    slack.wait_until(lambda: len(slack.messages()) >= 100, 180)
    assert bot.stop() == 0
    assert [each.text.splitlines()[0] for each in slack.messages()] == [f"Rerun 1 task in {dag}?"] * 100
    assert slack.count("users.info") < 100


def test_a_stuck_airflow_holds_up_no_other_and_no_decision(airflow, dag, proxy, slack, start_bot):
    bot = start_bot(airflows={"fast": airflow.entry(), "slow": airflow.entry(url=proxy.url, timeout=300)})
    held = proxy.hold(".", write=False, times=None)
    for _ in range(20):
        slack.command(f"{dag} 2024-06-01 --env slow", "UBYSTANDER")
    held.wait()
    card = bot.ask(f"{dag} 2024-06-01")
    slack.click(card, "cancel")
    slack.wait_until(lambda: card.text.startswith("Cancelled"))
    assert "Frozen" in bot.private("freeze").text
    assert (slack.messages(), slack.ephemerals("UBYSTANDER")) == ([card], [])
