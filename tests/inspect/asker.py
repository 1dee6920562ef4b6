"""Questions put to a real Airflow in this process, with a clock and a person of the test's choosing."""

from dataclasses import replace

from bot.cli.configured import airflows_of
from bot.commands import parse
from bot.config.file import load_config
from bot.model.case import Person
from bot.sandbox.slack import validate
from bot.slack.blocks import blocks
from bot.wording.private import answer_parts
from bot.work.inspect import answer
from bot.work.propose import propose
from tests.support.bot import write_config

READER = Person("UREADER", "reader")


class Reply:
    """Checks, for every answer, that it fits one Slack message and that its buttons stay on its Airflow."""

    def __init__(self, passages, env="prod"):
        self.text = "\n".join(each.text for each in passages)
        self.code = [each.text for each in passages if each.style == "code"]
        self.offers = [offer for each in passages for offer in each.offers]
        assert len(self.text) <= 7_000
        assert len(passages) <= 20
        assert {offer.request.env for offer in self.offers} == {env}
        validate(blocks(answer_parts(passages), lambda requests: ["id"] * len(requests)))

    @property
    def labels(self):
        return [offer.label for offer in self.offers]

    def button(self, label):
        return next(offer.request for offer in self.offers if offer.label.startswith(label))


class Asker:
    """The Airflow under test is the second of two, so that a button that lost its env would miss it."""

    def __init__(self, airflow, folder):
        self._folder = folder
        self.entries = {"other": airflow.entry(), "prod": airflow.entry()}
        self.rules = [{"dags": airflow.prefix + "*"}]

    def __call__(self, asked, now=None):
        airflows = replace(self.airflows, clock=lambda: now) if now else self.airflows
        request = parse(f"{asked} --env prod", "/rerun") if isinstance(asked, str) else asked
        return Reply(answer(airflows, READER, request))

    @property
    def airflows(self):
        return airflows_of(load_config(write_config(self._folder, self.entries, self.rules)))

    def planned(self, request):
        """What a button's plan would run: (DAG, date, task)."""
        plan = propose(self.airflows, READER, request)
        return sorted(
            (step.dag_id, plan.zones[step.dag_id].date_of(run.date), task.task_id)
            for step, run, task in plan.tasks()
        )
