"""A database with plans in it, made without any Airflow or Slack."""

from datetime import UTC, datetime, timedelta

from bot.cli.configured import airflows_of
from bot.config.file import load_config
from bot.model.case import Person, Place
from bot.model.dag import State
from bot.model.plan import Effect, Kind, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Request, Verb
from bot.model.zone import Zone
from bot.store.cases import Cases
from bot.store.database import Database
from bot.work.desk import Desk
from tests.support.bot import write_config

ASKER, APPROVER = Person("UASKER", "asker"), Person("UAPPROVER", "approver")
UNUSED = {"url": "http://127.0.0.1:9", "auth": {"type": "token", "token_env": "UNUSED"}}


class Records:
    def __init__(self, folder, rules=({"dags": "*"},), database=None):
        self.now = datetime(2024, 6, 1, tzinfo=UTC)
        url = database or f"sqlite:///{folder}/bot.db"
        self.config = write_config(folder, {"prod": UNUSED, "dev": UNUSED}, rules, database=url)
        self.database = Database(url)
        self.database.migrate()
        self.cases = Cases(self.database, lambda: self.now)
        self.desk = Desk(airflows_of(load_config(self.config)), self.cases, lambda: None)

    def propose(self, *dag_ids, env="prod", by=ASKER, **options):
        """An hour after the one before."""
        self.now += timedelta(hours=1)
        run = PlannedRun(self.now, (PlannedTask("a", Effect.RERUN, state=State.SUCCESS),), f"run {self.now}")
        zone, request = Zone("UTC", "UTC", ""), Request(Verb.CLEAR, dag_ids[0], **options)
        steps = tuple(Step(Kind.CLEAR, dag_id, (run,)) for dag_id in dag_ids)
        return self.cases.add(
            Plan(request, env, zone, dict.fromkeys(dag_ids, zone), steps), by, Place("C1")
        ).id

    def say(self, verb, dag=None, by=ASKER, **options):
        self.now += timedelta(hours=1)
        return self.desk.ask(by, Request(verb, dag, **options), Place("C1"))

    def close(self):
        self.database.engine.dispose()
