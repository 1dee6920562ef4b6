"""The headline story, by every way in, proved by what the task bodies wrote."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bot import ASIDES, plan_id

pytest_plugins = ["tests.support.browser"]

FOUR = [
    ("2024-06-01", "echo_hello"),
    ("2024-06-01", "echo_world"),
    ("2024-06-01", "get_logical_date"),
    ("2024-06-02", "echo_world"),
]
TWO_DAYS = "2024-06-01..2024-06-02 --only-failed"


@pytest.mark.parametrize("mode", ["socket", "http"])
def test_the_four_tasks_on_the_card_run_once_after_approval_and_nothing_else_does(
    airflow, slack, start_bot, mode
):
    dag, bot = airflow.add_backfill_test(), start_bot(airflow, mode=mode)
    before = dag.snapshot()

    card = bot.ask(f"{dag} {TWO_DAYS}")
    assert card.text.startswith(f"Rerun 4 tasks in {dag}?\nprod · 2 runs · 1–2 Jun 2024, {airflow.tokyo}")
    assert dag.snapshot() == before

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda _: slack.click(card, "approve", version=0), range(20)))
    outcome = bot.outcome(card)

    assert "@requester ✅ All 4 tasks succeeded." in outcome.text
    assert dag.ran() == FOUR
    after = dag.snapshot()
    assert sorted(key for key, row in after["tasks"].items() if row != before["tasks"][key]) == FOUR
    assert (card.text.splitlines()[0], card.buttons) == (f"Reran 4 tasks in {dag}", [])
    assert any("▱" in version.text for version in card.versions)
    assert slack.replies(card) == [outcome]
    assert [ping.target for ping in slack.pings] == ["UREQUESTER"]
    assert sum(not each.text.startswith(ASIDES) for each in slack.ephemerals("UREQUESTER")) == 19
    assert f'"plan": "{plan_id(card)}"' in bot.log


@pytest.mark.airflow(major=3)
def test_the_story_works_in_a_browser(airflow, slack, bot, page):
    dag = airflow.add_backfill_test()
    page.goto(slack.url)
    page.fill("#text", f"/rerun {dag} {TWO_DAYS}")
    page.press("#text", "Enter")
    page.click("button[data-action-id=approve]", timeout=60_000)
    page.wait_for_selector(".replies .message:has-text('All 4 tasks succeeded')", timeout=180_000)
    assert dag.ran() == FOUR


@pytest.mark.airflow(major=3)
def test_a_cancelled_card_runs_nothing_and_can_be_previewed_again(airflow, bot):
    dag = airflow.add_backfill_test()
    before, card = dag.snapshot(), bot.ask(f"{dag} {TWO_DAYS}")
    bot.slack.click(card, "cancel", bot.requester)
    bot.slack.wait_until(lambda: card.text.startswith("Cancelled"))

    late = bot.press(card, "approve", version=0)
    assert "was cancelled, and nothing was written" in late.text
    assert card.text.startswith("Cancelled")
    assert bot.press(late, "Preview again").text.startswith("Rerun 4 tasks")
    assert dag.snapshot() == before


def test_a_second_failure_leads_to_its_log_a_mark_and_a_retry(airflow, bot):
    dag = airflow.add_dag("load >> publish")
    dag.seed("2024-06-01", {"load": "failed"})
    dag.fail("load", message="no rows in s3://private", try_number=2)

    outcome = bot.run(f"{dag} 2024-06-01 -f")
    assert "1 task failed again and 1 blocked by a failure upstream" in outcome.text
    assert "s3://private" in bot.slack.wait_for("From the logs", user=bot.requester).text
    log = bot.press(outcome, "Show log")
    assert (log.only_for, "s3://private" in log.text) == (bot.requester, True)
    mark = bot.press(outcome, "Mark success")
    assert mark.text.startswith(f"Mark 1 task success in {dag}?")

    retry = bot.press(outcome, "Retry remaining")
    assert retry.thread_ts == outcome.thread_ts
    assert "All 2 tasks succeeded" in bot.outcome(bot.approve(retry)).text
    assert dag.ran() == [("2024-06-01", "load"), ("2024-06-01", "load"), ("2024-06-01", "publish")]
    public = [*bot.slack.messages(bot.channel), *bot.slack.replies(outcome)]
    assert not any("s3://private" in version.text for each in public for version in each.versions)


@pytest.mark.airflow(major=3)
def test_an_alert_gets_its_plan_in_its_own_thread(airflow, bot):
    dag, slack = airflow.add_dag("load >> publish"), bot.slack
    (run_id,) = dag.seed("2024-06-01", {"load": "failed"})
    link = f"{airflow.url}/dags/{dag}/runs/{run_id}/tasks/load"
    button = {"type": "button", "text": {"type": "plain_text", "text": "Open"}, "url": link}
    forms = [
        {"text": f"load failed: <{link}|log>"},
        {"text": "load failed", "blocks": [{"type": "actions", "elements": [button]}]},
        {"attachments": [{"title": "load failed", "title_link": link}]},
    ]
    for form in forms:
        alert = slack.post(channel=bot.channel, **form)
        for act in (
            lambda alert=alert: slack.shortcut(alert, bot.requester),
            lambda alert=alert: slack.mention("", bot.requester, thread=alert),
        ):
            card = bot.answer_to(act)
            assert (card.thread_ts, card.text.splitlines()[0]) == (alert.ts, f"Rerun 2 tasks in {dag}?")
    assert bot.outcome(bot.approve(card)).thread_ts == alert.ts
    assert dag.ran() == [("2024-06-01", "load"), ("2024-06-01", "publish")]

    chat = slack.post("lunch?", channel=bot.channel)
    assert "no link to a DAG" in bot.answer_to(lambda: slack.shortcut(chat, bot.requester)).text


@pytest.mark.airflow(major=3)
def test_a_long_plan_has_a_paged_list_a_csv_and_a_picture_before_approval(airflow, bot):
    dag, slack = airflow.add_dag(*(f"task_{n:02}" for n in range(40))), bot.slack
    dag.seed("2024-06-01..2024-06-02", "failed")
    card = bot.ask(f"{dag} 2024-06-01..2024-06-02")
    assert "80 tasks in 2 runs: 80 failed" in card.text

    slack.click(card, "Full list", bot.approver)
    modal = slack.wait_until(lambda: slack.modal(bot.approver))
    slack.click(modal, "Next", bot.approver)
    slack.wait_until(lambda: "Page 2 of 2" in modal.text)
    assert sum(version.text.count("• task_") for version in modal.versions) == 80

    picture, table = slack.wait_for("[file:", thread=card).files
    assert picture.content.startswith(b"\x89PNG")
    assert len(table.content.splitlines()) == 1 + 80
