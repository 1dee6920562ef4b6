import signal
import subprocess
import sys

import pytest

from bot.model.case import Progress, StepState
from bot.model.journal import Journal
from bot.sandbox.airflow.process import wait_for
from bot.store.leadership import AlreadyRunning, Leadership
from bot.store.steps import Deposed, Steps

on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("url", ["postgresql"], indirect=True)

TAKEOVER_SECONDS = 15
# Leads, and prints whether it does after each beat. On a line of input, freezes inside a transaction.
HOLDER = """
import os, select, signal, sys
from bot.store.database import Database
from bot.store.decisions import take_turn
from bot.store.leadership import Leadership
database = Database(sys.argv[1])
leadership = Leadership(database)
while True:
    leadership.beat()
    print(leadership.token if leadership.leads else "follows", flush=True)
    if select.select([sys.stdin], [], [], 1)[0]:
        if not sys.stdin.readline():
            break
        try:
            with database.writing() as connection:
                take_turn(connection)
                print("freezing", flush=True)
                os.kill(os.getpid(), signal.SIGSTOP)
        except Exception:
            print("woke", leadership.leads, flush=True)
"""


@pytest.fixture
def holder(store, url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, url], **pipes) as process:
        process.token = next(line for line in process.stdout if "took the lead" not in line).strip()
        assert process.token != "follows"
        yield process
        process.kill()


@pytest.fixture
def follower(leader):
    assert not leader.leads
    return leader


def take_over(leadership):
    wait_for("the lead", lambda: leadership.beat() or leadership.leads, TAKEOVER_SECONDS)


def begin(store, token):
    return Steps(store.cases, token).begin(store.start().id, 0, Progress(StepState.SENDING), Journal())


@on_sqlite
def test_on_sqlite_a_second_process_refuses_until_the_first_is_dead(store, holder):
    with pytest.raises(AlreadyRunning, match="Stop it, or use PostgreSQL"):
        Leadership(store.database)
    holder.kill()
    holder.wait()
    successor = Leadership(store.database)
    take_over(successor)
    assert begin(store, successor.token)


@on_postgres
def test_another_replica_takes_over_from_a_killed_one(store, holder, follower):
    holder.kill()
    take_over(follower)
    assert begin(store, follower.token)


@on_postgres
def test_another_takes_over_from_one_frozen_in_a_transaction_which_wakes_as_a_follower(
    store, holder, follower
):
    print(file=holder.stdin, flush=True)
    assert "freezing\n" in holder.stdout
    take_over(follower)
    holder.send_signal(signal.SIGCONT)
    assert holder.stdout.readline() == "woke False\n"
    assert next(line for line in holder.stdout if "no database connection" not in line) == "follows\n"
    with pytest.raises(Deposed):
        begin(store, holder.token)


@on_postgres
def test_nobody_leads_while_the_database_is_down_and_one_does_after(store, leader, postgres_server):
    other = Leadership(store.database)
    postgres_server.stop()
    try:
        leader.beat()
        other.beat()
        assert (leader.leads, other.leads) == (False, False)
    finally:
        postgres_server.start()
    take_over(other)
    leader.beat()
    assert not leader.leads
    assert begin(store, other.token)
    other.resign()


@on_postgres
def test_a_lone_replica_leads_again_after_a_database_restart(store, leader, postgres_server):
    postgres_server.restart()
    take_over(leader)
    assert leader.term == 2
    assert begin(store, leader.token)
