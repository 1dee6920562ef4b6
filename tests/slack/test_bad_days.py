"""Whatever Slack does, a decision is kept, and each card and outcome arrives once."""

import pytest

from bot.sandbox.airflow.process import wait_for
from tests.support.slack import web_client

pytestmark = pytest.mark.airflow(major=3)
ONCE = [("2024-06-01", "load")]


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01", "failed")
    return dag


def settled(bot, card):
    """All that is public once the outcome has come and the bot has drained."""
    bot.outcome(card)
    assert bot.stop() == 0
    return [each.text.splitlines()[0] for each in (*bot.slack.messages(), *bot.slack.replies(card))]


def told_once(dag):
    return [f"Reran 1 task in {dag}", "@requester ✅ The task succeeded."]


def test_an_outcome_waits_out_an_outage_and_a_restart(dag, slack, bot):
    dag.block()
    card = bot.approve(bot.ask(f"{dag} 2024-06-01"))
    with slack.outage():
        dag.release()
        dag.wait_until_idle()
        wait_for("a failed try at the outcome", lambda: "chat.postMessage: 503" in bot.log)
        bot.kill()
        bot.start(wait=False)
        wait_for("the bot to wait for Slack", lambda: "waiting for Slack" in bot.log)
        assert bot.health() == 503
    slack.wait_until(lambda: card.text.startswith("Reran"))
    assert settled(bot, card) == told_once(dag)
    assert dag.ran() == ONCE


def test_a_post_whose_reply_is_lost_is_not_repeated(dag, slack, bot):
    slack.lose_reply("chat.postMessage", times=None)
    card = bot.ask(f"{dag} 2024-06-01")
    slack.wait_until(lambda: card.versions[1:])  # the updater has found it
    bot.outcome(bot.approve(card))
    slack.wait_until(lambda: slack.count("conversations.replies"))
    assert settled(bot, card) == told_once(dag)


def test_a_rate_limit_is_obeyed_and_delays_but_loses_nothing(dag, slack, bot):
    slack.rate_limit("chat.postMessage", retry_after=2)
    slack.rate_limit("chat.update", retry_after=2)
    card = bot.approve(bot.ask(f"{dag} 2024-06-01"))
    assert settled(bot, card) == told_once(dag)
    for method in ("chat.postMessage", "chat.update"):
        first, second, *_ = (call.at for call in slack.calls if call.method == method)
        assert second - first >= 2


def test_a_deleted_card_is_posted_again_with_the_outcome_under_it(dag, slack, bot):
    slack.expect_rejections("message_not_found")
    dag.block()
    card = bot.approve(bot.ask(f"{dag} 2024-06-01"))
    slack.delete(card)
    dag.release()
    again = slack.wait_for("Reran 1 task", 120)
    assert settled(bot, again) == told_once(dag)


def test_a_rejected_card_gives_way_to_a_simpler_one_and_leaves_no_button(dag, slack, bot):
    slack.fail("chat.postMessage", "invalid_blocks")
    card = bot.ask(f"{dag} 2024-06-01")
    assert [each.label for each in card.buttons] == ["Approve", "Cancel", "Full list"]
    slack.click(card, "Full list")
    assert "load failed" in slack.wait_until(lambda: slack.modal("UREQUESTER")).text
    slack.fail("chat.update", "msg_blocks_too_long")
    bot.approve(card)
    assert "Approve" not in [each.label for each in card.versions[1].buttons]
    assert settled(bot, card) == told_once(dag)


def test_a_redelivered_mention_makes_one_card_and_a_dropped_socket_comes_back(dag, slack, bot):
    mention = slack.mention(f"{dag} 2024-06-01")
    card = slack.wait_for("[Approve]")
    slack.redeliver(mention)
    for interrupt in (slack.drop_sockets, slack.refresh_sockets):
        opened = slack.count("apps.connections.open")
        interrupt()
        slack.wait_until(lambda opened=opened: slack.count("apps.connections.open") > opened)
        slack.wait_until(lambda: slack.command("help").error is None)
    assert bot.stop() == 0
    assert slack.messages() == [mention.message, card]


def test_health_fails_while_the_socket_is_down(slack, bot):
    slack.expect_rejections("invalid_ticket")  # while it has no new address, the SDK tries the old one
    slack.fail("apps.connections.open", times=None)
    slack.drop_sockets()
    wait_for("ill health", lambda: b"Slack is not connected" in bot.get("/healthz").data)
    assert bot.health() == 503
    slack.clear_faults()
    bot.wait_healthy()


def test_only_the_stored_card_decides(dag, slack, bot):
    card = bot.ask(f"{dag} 2024-06-01")
    wait_for("the card to be stored", lambda: "posted the card" in bot.log)
    web_client(slack).chat_postMessage(channel=card.channel, text="copy", blocks=card.blocks)
    assert "stray copy" in bot.press(slack.messages()[-1], "approve").text
    assert len(card.versions) == 1


def test_a_held_plan_resumes_from_its_thread(airflow, slack, bot):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01..2024-06-02", "failed")
    dag.block(on="2024-06-01")
    card = bot.approve(bot.ask(f"{dag} 2024-06-01..2024-06-02 --max-active 1"))
    dag.wait_until_started("load")
    bot.private("freeze")
    held = slack.wait_for("Held:", thread=card)
    dag.release()
    assert "until an approver thaws" in bot.press(held, "resume").text
    bot.private("thaw")
    assert dag.ran() == ONCE
    slack.click(held, "resume")
    assert "All 2 tasks succeeded" in bot.outcome(card).text


def test_a_wrong_or_old_signature_is_rejected(airflow, dag, slack, start_bot):
    bot = start_bot(airflow, mode="http")
    statuses = [slack.command(f"{dag} 2024-06-01", signature=each).status for each in ("wrong", "old")]
    assert bot.stop() == 0
    assert statuses == [401, 401]
    assert [call.method for call in slack.calls] == ["auth.test"]
    assert "/respond/" not in bot.log


def test_a_card_from_one_replica_is_approved_on_another_and_told_once(
    airflow, dag, slack, start_bot, postgres
):
    bot = start_bot(airflow, mode="http", database=postgres, replicas=2)
    card = bot.approve(bot.ask(f"{dag} 2024-06-01"))
    bot.outcome(card)
    assert bot.replicas[1].stop() == 0
    assert settled(bot, card) == told_once(dag)
    assert [('"proposed"' in each.log, '"approved"' in each.log) for each in bot.replicas] == [
        (True, False),
        (False, True),
    ]
    assert dag.ran() == ONCE


def test_a_slow_airflow_earns_one_private_word_before_the_card(airflow, dag, slack, start_bot, proxy):
    start_bot(airflow, entry={"url": proxy.url})
    held = proxy.hold("/details")

    slack.command(f"{dag} 2024-06-01")
    word = slack.wait_for("Still reading prod", user="UREQUESTER")
    assert slack.messages() == []
    held.release()

    assert slack.wait_for("[Approve]").only_for is None
    assert slack.ephemerals() == [word]
