"""The real `rerun-bot serve`, in its own process, between a local Slack and a real Airflow."""

import copy
import json
import os
import secrets
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import pytest
import urllib3
import yaml
from click.testing import CliRunner

from bot.cli import main
from bot.sandbox.airflow.process import HOST, free_port
from tests.support.slack import strict_slack

OPEN_RULES = ({"dags": "*", "requesters": ["members"], "approvers": ["members"]},)
ASIDES = ("From the logs", "Still reading")  # one follows an outcome, and one precedes a slow answer


def write_config(folder, airflows, rules=OPEN_RULES, **settings):
    """A rule that names no people is open to all members."""
    rules = [{"requesters": ["members"], "approvers": ["members"]} | rule for rule in rules]
    file = folder / f"config-{secrets.token_hex(3)}.yaml"
    values = json.loads(json.dumps({"airflow": airflows, "rules": rules} | settings, default=str))
    file.write_text(yaml.safe_dump(values, sort_keys=False))
    return file


class Refused(Exception):
    """`rerun-bot plan` exited 2. The message is its standard error."""


def plan_json(config, text):
    result = CliRunner().invoke(
        main, ["plan", "--config", config, "--json", "--", text], catch_exceptions=False
    )
    if result.exit_code == 2:
        raise Refused(result.stderr)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


class Replica:
    """One process. It keeps its port and its log through restarts."""

    def __init__(self, folder, env, **config):
        port = free_port()
        self.url = f"http://{HOST}:{port}"
        self.config = write_config(folder, listen=f"{HOST}:{port}", **config)
        self.log_file = self.config.with_suffix(".log")
        self.process, self._env = None, env

    def start(self, *, wait=True):
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling would double each start
        with self.log_file.open("ab") as log:
            command = [sys.executable, "-m", "bot", "serve", "--config", self.config]
            self.process = subprocess.Popen(command, env=inherited | self._env, stdout=log, stderr=log)
        if wait:
            self.wait_healthy()

    def wait_healthy(self, seconds=90):
        deadline = time.monotonic() + seconds
        while self.health() != 200:
            assert self.process.poll() is None, f"The bot exited:\n{self.log}"
            assert time.monotonic() < deadline, f"The bot did not become healthy:\n{self.log}"
            time.sleep(0.05)

    def get(self, path):
        return urllib3.request("GET", self.url + path, retries=False, timeout=10)

    def health(self):
        """The status of /healthz, or None if nothing answers."""
        with suppress(urllib3.exceptions.HTTPError):
            return self.get("/healthz").status
        return None

    @property
    def leads(self):
        return "rerun_bot_leader 1.0" in self.get("/metrics").data.decode()

    @property
    def log(self):
        return self.log_file.read_text()

    def stop(self, seconds=60):
        """SIGTERM; the exit code."""
        self.process.terminate()
        return self.process.wait(seconds)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Bot:
    """Whatever a Replica has, the bot has too, and means its first replica."""

    def __init__(self, slack, replicas, database):
        self.slack, self.replicas, self.database = slack, replicas, database
        self.requester, self.approver, self.channel = "UREQUESTER", "UAPPROVER", "CINCIDENTS"

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.replicas[0], name)

    @property
    def log(self):
        return "".join(each.log for each in self.replicas)

    @property
    def leader(self):
        """Asks every living replica, so none may be frozen."""
        living = [each for each in self.replicas if each.process.poll() is None]
        return self.slack.wait_until(lambda: next((each for each in living if each.leads), None))

    def plan(self, text):
        return plan_json(self.config, text)

    def say(self, text, user=None, timeout=60):
        """The answer to a slash command: a card, or something private."""
        user = user or self.requester
        return self.answer_to(lambda: self.slack.command(text, user, self.channel), user, timeout)

    def ask(self, text, user=None, timeout=60):
        card = self.say(text, user, timeout)
        assert card.only_for is None, f"Expected a card, but the answer was private:\n{card.text}"
        return card

    def private(self, text, user=None, timeout=60):
        """A refusal, or the answer to a question."""
        answer = self.say(text, user, timeout)
        assert answer.only_for, f"Expected a private answer, but got a card:\n{answer.text}"
        return answer

    def press(self, message, button, user=None, timeout=60, **which):
        """The new message that a button leads to: a card, or something private."""
        user = user or message.only_for or self.requester
        return self.answer_to(lambda: self.slack.click(message, button, user, **which), user, timeout)

    def answer_to(self, act, user=None, timeout=60):
        """The first new card, or new private message to that person, after `act()`."""
        user, began = user or self.requester, time.time()
        delivery = act()
        assert delivery.error is None, f"Not acknowledged: {delivery.error}\n{self.log}"

        def is_answer(message):
            is_aside = message.text.startswith(ASIDES)
            is_private = message.only_for == user and not is_aside and message is not self.slack.modal(user)
            return message.posted_at >= began and (is_private or _kind(message) == "rerun_card")

        return self.slack.wait_for(is_answer, timeout, after=delivery)

    def approve(self, card, user=None, timeout=60):
        """Presses Approve, by default as another person, and waits until that has counted."""
        user, before = user or self.approver, len(card.versions)
        refusals = len(self.slack.ephemerals(user))
        self.slack.click(card, "approve", user)
        self.slack.wait_until(
            lambda: card.versions[before:] or self.slack.ephemerals(user)[refusals:], timeout
        )
        assert card.versions[before:], f"Not approved: {self.slack.ephemerals(user)[-1].text}"
        return card

    def outcome(self, card, timeout=180):
        """The thread reply that says how the plan ended."""
        footer = f"plan {plan_id(card)}"
        return self.slack.wait_for(lambda m: _kind(m) == "rerun_reply" and m.text.endswith(footer), timeout)

    def run(self, text, timeout=180):
        """Asks, approves, and gives the outcome."""
        return self.outcome(self.approve(self.ask(text)), timeout)


def plan_id(card):
    return card.metadata["event_payload"]["plan"]


def _kind(message):
    return (message.metadata or {}).get("event_type")


def launch(
    stack,
    folder,
    slack,
    airflows,
    *,
    rules=OPEN_RULES,
    mode="socket",
    database=None,
    replicas=1,
    shared_channels=(),
    env=None,
    wait=True,
):
    database = database or f"sqlite:///{folder}/bot-{secrets.token_hex(3)}.db"
    section = {"mode": mode, "api_url": slack.api_url, "shared_channels": shared_channels}
    config = {"airflows": airflows, "rules": rules, "database": database, "slack": section}
    bot = Bot(slack, [Replica(folder, slack.env | (env or {}), **config) for _ in range(replicas)], database)
    if mode == "http":
        slack.deliver_to(*(f"{each.url}/slack/events" for each in bot.replicas))
    for each in bot.replicas:
        each.start(wait=False)
        stack.callback(each.kill)
    for each in bot.replicas if wait else ():
        each.wait_healthy()
    return bot


@pytest.fixture
def start_bot(slack, tmp_path):
    """`start_bot(airflow)`, or `start_bot(airflows={"prod": entry, ...})`; see `launch` for the rest.

    `entry` changes the one Airflow's entry: `start_bot(airflow, entry={"url": proxy.url, "timeout": 3})`.
    """
    started = []

    def start(airflow=None, *, airflows=None, entry=None, **options):
        airflows = airflows or {"prod": airflow.entry(**entry or {})}
        started.append(launch(stack, tmp_path, slack, airflows, **options))
        return started[-1]

    with ExitStack() as stack:
        yield start
    for each in started:
        print(each.log)  # pytest shows it if the test has failed


class Standing:
    """A bot that one test leaves for the next, unless it is left with work to do."""

    def __init__(self, airflow, folder):
        self._airflow, self._folder = airflow, folder
        self._stack, self._bot = ExitStack(), None

    def lend(self):
        if self._bot is None:
            slack = self._stack.enter_context(strict_slack())
            self._bot = launch(self._stack, self._folder, slack, {"prod": self._airflow.entry()})
        bot, own = copy.copy(self._bot), secrets.token_hex(3).upper()
        bot.requester, bot.approver, bot.channel = f"UASKER{own}", f"UAPPROVER{own}", f"C{own}"
        bot.slack.add_person(bot.requester)
        bot.slack.add_person(bot.approver)
        bot.slack.add_channel(bot.channel)
        return bot

    def take_back(self):
        busy = """SELECT 1 FROM plans WHERE state IN ('approved', 'held', 'stopping')
                  UNION SELECT 1 FROM control WHERE frozen IS NOT NULL"""
        with closing(sqlite3.connect(self._bot.database.removeprefix("sqlite:///"))) as database:
            is_busy = database.execute(busy).fetchone()
        if is_busy or self._bot.slack.rejections or self._bot.process.poll() is not None:
            self.close()

    def close(self):
        self._bot = None
        self._stack.close()


@pytest.fixture(scope="session")
def _standing(airflow, tmp_path_factory):
    with closing(Standing(airflow, tmp_path_factory.mktemp("bot"))) as standing:
        yield standing


@pytest.fixture
def bot(request, airflow, _standing):
    """Open rules, Socket Mode and SQLite. Shared between tests, unless the test also uses `slack`."""
    if "slack" in request.fixturenames:
        yield request.getfixturevalue("start_bot")(airflow)
        return
    lent = _standing.lend()
    earlier = len(lent.log)
    yield lent
    print(lent.log[earlier:])
    _standing.take_back()


@pytest.fixture
def plan(airflow, tmp_path):
    """`plan(text)` is the JSON of `rerun-bot plan`, or raises Refused. It needs no running bot."""

    def run(text, *, rules=OPEN_RULES, entry=None):
        return plan_json(write_config(tmp_path, {"prod": airflow.entry(**entry or {})}, rules), text)

    return run
