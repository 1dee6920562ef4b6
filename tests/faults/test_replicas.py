"""Two real processes on PostgreSQL, whose leader dies or freezes at the worst moment."""

from time import monotonic

import pytest

from bot.sandbox.airflow.process import wait_for

pytestmark = pytest.mark.airflow(since="3.3")  # where a clear is one write, with its note

DAY = "2024-06-01"
TAKEOVER_SECONDS = 15


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed(f"{DAY}..2024-06-02", "failed")
    return dag


@pytest.fixture
def start(airflow, proxy, postgres, start_bot):
    """The bot, its leader and the other replica."""

    def start(timeout):
        bot = start_bot(airflow, entry={"url": proxy.url, "timeout": timeout}, database=postgres, replicas=2)
        return bot, *sorted(bot.replicas, key=lambda each, leader=bot.leader: each is not leader)

    return start


def hand_over(end_the_leader, successor):
    began = monotonic()
    end_the_leader()
    wait_for("the takeover", lambda: successor.leads, 60)
    assert monotonic() - began < TAKEOVER_SECONDS


def test_a_successor_never_sends_a_step_that_was_committed_as_sending(dag, proxy, start):
    bot, leader, successor = start(timeout=6)
    card = bot.ask(f"{dag} {DAY}..2024-06-02 -f")
    fault = proxy.hold("clearTask", write=True, then_drop=True)
    bot.slack.click(card, "approve", bot.approver)
    fault.wait()

    hand_over(leader.kill, successor)
    fault.release()

    assert "1 task unknown and 1 succeeded" in bot.outcome(card).text
    assert (dag.ran(), len(proxy.writes)) == ([("2024-06-02", "load")], 1)


def test_a_successor_recognises_the_write_of_a_frozen_leader_when_it_lands(dag, proxy, start):
    bot, leader, successor = start(timeout=60)
    card = bot.ask(f"{dag} {DAY} -f")
    fault = proxy.hold("clearTask", write=True)
    bot.slack.click(card, "approve", bot.approver)
    fault.wait()

    hand_over(leader.freeze, successor)
    bot.slack.wait_until(lambda: "finding out" in card.text)
    fault.release()

    assert "The task succeeded." in bot.outcome(card).text
    leader.thaw()
    wait_for("the former leader", lambda: "lost the lead" in leader.log, 60)
    assert (dag.ran(), len(proxy.writes), len(bot.slack.replies(card))) == ([(DAY, "load")], 1, 1)


def test_a_former_leader_that_wakes_with_a_passed_check_starts_no_step(dag, proxy, start):
    bot, leader, successor = start(timeout=120)
    card = bot.ask(f"{dag} {DAY} -f")
    dag.fail("load")
    last_read = proxy.hold("taskInstances", after=True)
    bot.slack.click(card, "approve", bot.approver)
    last_read.wait()

    hand_over(leader.freeze, successor)
    last_read.release()
    assert "1 task failed again" in bot.outcome(card).text
    leader.thaw()

    wait_for("the former leader", lambda: "lost the lead" in leader.log, 60)
    assert (dag.ran(), len(proxy.writes), leader.leads) == ([(DAY, "load")], 1, False)


def test_a_leader_that_wins_the_lead_back_during_one_read_forgets_what_it_knew(dag, proxy, start):
    bot, leader, successor = start(timeout=120)
    card = bot.ask(f"{dag} {DAY} -f")
    dag.block("load")
    read = proxy.hold("taskInstances", then_drop=True)
    bot.slack.click(card, "approve", bot.approver)
    read.wait()

    hand_over(leader.freeze, successor)
    dag.wait_until_started("load")
    successor.kill()
    leader.thaw()
    wait_for("the lead to come back", lambda: leader.log.count("took the lead") == 2, 60)
    read.release()
    dag.release("load")

    assert "The task succeeded." in bot.outcome(card).text
    assert (dag.ran(), len(proxy.writes)) == ([(DAY, "load")], 1)
