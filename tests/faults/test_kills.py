"""The real process on SQLite, ended in the middle of a write."""

import pytest

from bot.sandbox.airflow.process import wait_for

DAY = "2024-06-01"


@pytest.mark.parametrize("has_happened", [False, True], ids=["before Airflow did it", "after Airflow did it"])
def test_a_task_runs_once_although_the_bot_is_killed_mid_write(airflow, proxy, start_bot, has_happened):
    dag = airflow.add_dag("load")
    dag.seed(DAY, "failed")
    dag.fail("load")  # so that a blind repeat would find it failed, and run it again
    bot = start_bot(airflow, entry={"url": proxy.url, "timeout": 6})
    card = bot.ask(f"{dag} {DAY} -f")
    fault = proxy.hold("clearTask", write=True, after=has_happened, then_drop=True)
    bot.slack.click(card, "approve", bot.approver)

    fault.wait()
    bot.kill()
    fault.release()
    bot.start()

    assert "1 task failed again" in bot.outcome(card).text
    assert "has finished" in bot.press(card, "approve", bot.approver, version=0).text
    assert dag.ran() == [(DAY, "load")]
    assert sum(each.path.endswith("/clearTaskInstances") for each in proxy.writes) == 1


@pytest.mark.airflow(since="3.3")
def test_sigterm_finishes_the_write_in_hand_and_starts_no_other(airflow, proxy, start_bot):
    dag = airflow.add_dag("load")
    dag.seed("2024-06-01..2024-06-02", "failed")
    bot = start_bot(airflow, entry={"url": proxy.url})
    card = bot.ask(f"{dag} 2024-06-01..2024-06-02 -f")
    fault = proxy.hold("clearTask", write=True)
    bot.approve(card)

    fault.wait()
    bot.process.terminate()
    wait_for("the drain", lambda: "draining" in bot.log, 60)
    fault.release()

    assert (bot.process.wait(60), len(proxy.writes)) == (0, 1)
    assert '"state": "sent"' in bot.log
    bot.start()
    assert "All 2 tasks succeeded." in bot.outcome(card).text
    assert (dag.ran(), len(proxy.writes)) == ([("2024-06-01", "load"), ("2024-06-02", "load")], 2)
