"""The bot and its peers, each as a call that gives seconds."""

import json
import subprocess
import sys
from itertools import count
from random import Random
from statistics import median
from time import perf_counter, sleep, time

import urllib3

from bot.sandbox.airflow.server import BOT
from tests.support.bot import launch
from tests.support.slack import strict_slack

SETTLE_SECONDS = 0.3  # the bot uploads a long plan's files after its card


def timed(call):
    began = perf_counter()
    call()
    return perf_counter() - began


def interleaved(rounds, *, warm_up=True, **measures):
    """Medians. Each round takes every measure once, in a new order: a call is quicker after one like it."""
    samples, order = {name: [] for name in measures}, Random(0)
    for _ in range(rounds + warm_up):
        for name in order.sample(list(measures), len(measures)):
            sleep(SETTLE_SECONDS)
            samples[name].append(measures[name]())
    return {name: median(each[warm_up:]) for name, each in samples.items()}


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.1f} s"


class Bench:
    def __init__(self, stack, folder, airflow):
        self.airflow = airflow
        self.slack = stack.enter_context(strict_slack())
        self.bot = launch(stack, folder, self.slack, {"prod": airflow.entry()})
        self._people = count()
        self._http = urllib3.PoolManager(retries=False, timeout=600)

    def person(self):
        """Each command comes from someone new, who has not used up their commands for the minute."""
        user = f"UTIMED{next(self._people)}"
        self.slack.add_person(user)
        return user

    def _until_answered(self, act, user):
        began = time()
        self.answer = self.bot.answer_to(act, user, timeout=600)
        return self.answer.posted_at - began

    def slash(self, text, expected=""):
        user = self.person()
        took = self._until_answered(lambda: self.slack.command(text, user), user)
        assert expected in self.answer.text, self.answer.text
        return took

    def mention(self, text):
        user = self.person()
        return self._until_answered(lambda: self.slack.mention(text, user), user)

    def button(self, text):
        """The button that previews a cancelled plan again."""
        user = self.person()
        card = self.bot.ask(text, user, timeout=600)
        self.slack.click(card, "cancel", user)
        self.slack.wait_until(lambda: "Cancelled" in card.text)
        if "[Preview again]" not in card.text:
            card = self.bot.answer_to(lambda: self.slack.click(card, "approve", user, version=0), user)
        return self._until_answered(lambda: self.slack.click(card, "Preview again", user), user)

    def terminal(self, text):
        command = [sys.executable, "-m", "bot", "plan", "--config", self.bot.config, "--", text]
        return timed(lambda: subprocess.run(command, capture_output=True, check=True))

    def cli_preview(self, dag, first, last):
        server = self.airflow.server
        command = [server.programs / "airflow", "tasks", "clear", dag.id, "-f", "-s", first, "-e", last]
        began = perf_counter()
        done = subprocess.run(command, input="no\n", env=server.environment, capture_output=True, text=True)
        assert "about to delete" in done.stdout, done.stdout + done.stderr
        return perf_counter() - began

    def call(self, method, path, body=None):
        """As a script of one's own would: the bot's account, and a kept connection."""
        server = self.airflow.server
        headers = {"Accept": "application/json", "Authorization": server._authorization(BOT)}
        reply = self._http.request(
            method, f"{server.url}/api/v{server.major - 1}{path}", json=body, headers=headers
        )
        assert reply.status == 200, reply.data
        return json.loads(reply.data)

    def rest_clear(self, dag, *, dry_run, **selection):
        body = {"dry_run": dry_run, "only_failed": True, "reset_dag_runs": True} | selection
        return self.call("POST", f"/dags/{dag}/clearTaskInstances", body)

    def checked_clears(self, dag):
        """The least that a rerun of exactly the listed tasks takes: look at each run, then clear it."""
        for run_id in (row["run_id"] for row in dag.runs().values() if row["state"] == "failed"):
            query = {"dag_ids": [dag.id], "dag_run_ids": [run_id]}
            rows = self.call("POST", "/dags/~/dagRuns/~/taskInstances/list", query)["task_instances"]
            failed = [row["task_id"] for row in rows if row["state"] != "success"]
            self.rest_clear(dag, dry_run=False, dag_run_id=run_id, task_ids=failed)

    def floor(self, dag, first, last):
        """The calls that no true card can do without: the DAG, its tasks, runs, states, setups and assets."""
        is_3 = self.airflow.major == 3
        date = "logical_date" if is_3 else "execution_date"
        dated = {"dag_ids": [dag.id], f"{date}_gte": first, f"{date}_lte": last, "page_limit": 10_000}
        self.call("GET", f"/dags/{dag}/details")
        self.call("GET", f"/dags/{dag}/tasks")
        runs = self.call("POST", "/dags/~/dagRuns/list", dated)["dag_runs"]
        states = {"state": ["failed", "upstream_failed", None if is_3 else "none"]}
        self.call("POST", "/dags/~/dagRuns/~/taskInstances/list", dated | states)
        # Only a count shows whether a run lacks a task that has been added since.
        self.call("POST", "/dags/~/dagRuns/~/taskInstances/list", dated | {"page_limit": 0 if is_3 else 1})
        last_task = list(dag.spec.tasks)[-1:]
        self.rest_clear(
            dag, dry_run=True, dag_run_id=runs[-1]["dag_run_id"], task_ids=last_task, only_failed=False
        )
        self.call("GET", f"/{'assets' if is_3 else 'datasets'}?dag_ids={dag}")
