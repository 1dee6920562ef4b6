"""The bot without Slack, in this process: the real desk, store and loop against a real Airflow.

It starts in milliseconds, so the tests of selection, verbs and pace use it.
"""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import pytest

from bot.airflow.server import Server
from bot.commands import echo, parse
from bot.config.settings import Config
from bot.model.case import UNDER_WAY, Person, Place
from bot.model.dag import label
from bot.model.request import Refusal
from bot.policy import Policy
from bot.sandbox.airflow.process import wait_for
from bot.store.cases import Cases
from bot.store.database import Database
from bot.store.leadership import Leadership
from bot.work.advance.loop import Loop
from bot.work.airflows import Airflows
from bot.work.desk import Desk

REQUESTER, APPROVER = Person("UREQUESTER", "requester"), Person("UAPPROVER", "approver")
PLACE = Place("CINCIDENTS")
EVERYONE = {"requesters": ["members"], "approvers": ["members"]}


class Core:
    def __init__(self, database, entry, rules):
        self.ahead = timedelta()  # how far the bot's clock is set forward
        config = Config.model_validate({"airflow": {"prod": entry}, "rules": [EVERYONE | r for r in rules]})
        self.database = Database(database)
        self.database.migrate()
        self.cases = Cases(self.database, self.clock)
        airflows = Airflows(
            {"prod": Server("prod", config.airflow["prod"])}, Policy(config.rules), self.clock
        )
        self._leadership = Leadership(self.database)
        self._leadership.beat()
        self.loop = Loop("prod", airflows, self.cases, self._leadership, lambda person: person, lambda: None)
        self.desk = Desk(airflows, self.cases, self.loop.wake)
        self._stop = Event()
        self._thread = Thread(target=self.loop.run, args=[self._stop])
        self._thread.start()

    def clock(self):
        return datetime.now(UTC) + self.ahead

    def halt(self):
        """Ends the loop's thread, so that a test can call `loop.advance()` itself."""
        self._stop.set()
        self.loop.wake()
        self._thread.join()

    def close(self):
        self.halt()
        self._leadership.resign()
        self.database.engine.dispose()

    def ask(self, command, person=REQUESTER):
        """A command's text, or an offer. Gives a case, or an answer."""
        request = parse(command) if isinstance(command, str) else command.request
        case = self.desk.ask(person, request, PLACE)
        _check_offers(offers(case))
        return case

    def refusal(self, command, person=REQUESTER):
        with pytest.raises(Refusal) as refused:
            self.ask(command, person)
        _check_offers(refused.value.offers)
        return refused.value

    def approve(self, case, person=APPROVER):
        self.desk.approve(case.id, person)
        return case

    def wait(self, case, until=lambda case: case.state not in UNDER_WAY, seconds=240):
        """The case, once it has ended."""
        try:
            wait_for("the plan", lambda: until(self.cases.get(case.id)), seconds)
        except Exception as error:
            now = self.cases.get(case.id)
            error.add_note(f"{now.state}: {[(each.state, each.cause) for each in now.progress]}")
            raise
        return self.cases.get(case.id)

    def run(self, command):
        """Ask (unless given a case), approve and wait for the end."""
        return self.wait(self.approve(command if hasattr(command, "plan") else self.ask(command)))

    def retry(self, case, person=REQUESTER):
        return self.desk.retry(case.id, person, PLACE)


def listed(case, test=lambda task: task.may_run):
    """The tasks that the card says will run, in the form of `dag.ran()`."""
    zones = case.plan.zones
    return sorted(
        (
            zones[step.dag_id].date_of(run.date).replace(" ", "T") if run.is_dated else run.run_id,
            label(task.key),
        )
        for step, run, task in case.plan.tasks()
        if test(task)
    )


def said(case):
    return "\n".join(notice.text for notice in case.plan.notices)


def offers(shown):
    """Of a case, a refusal or an answer."""
    parts = shown.plan.notices if hasattr(shown, "plan") else [shown] if hasattr(shown, "offers") else shown
    return [offer for part in parts for offer in part.offers]


def offer(shown, words):
    [found] = {each for each in offers(shown) if words in each.label}
    return found


def _check_offers(found):
    """A button's command is echoed on the next card, so it must be one that a person could type."""
    for each in found:
        if each.request.conf is None:
            assert parse(echo(each.request)) == each.request


@pytest.fixture
def start_core(airflow, tmp_path):
    """`start_core(rule, ..., **entry)`: rules before the one for this test's DAGs, and keys of the entry."""
    with ExitStack() as stack:

        def start(*rules, database=f"sqlite:///{tmp_path}/core.db", **entry):
            core = Core(database, airflow.entry(**entry), [*rules, {"dags": f"{airflow.prefix}*"}])
            stack.callback(core.close)
            return core

        yield start


@pytest.fixture
def core(start_core):
    return start_core()
