"""A made-up plan that fills every part of a card to its limit."""

from datetime import UTC, datetime, timedelta

from bot.config.settings import Rule
from bot.model.case import Case, Person, Place, PlanState
from bot.model.dag import Link, LinkKind, State
from bot.model.plan import Concern, Effect, Kind, Notice, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Offer, Request, Verb
from bot.model.zone import Zone
from bot.policy import Need
from bot.slack.blocks import Json, blocks
from bot.wording.card import card

LONGEST_ID = 250  # of a DAG or a task in Airflow
_DAY = datetime(2024, 6, 1, tzinfo=UTC)


def largest_card(command: str) -> list[Json]:
    names = [f"{number}_".ljust(LONGEST_ID, "x") for number in range(12)]
    tasks = tuple(PlannedTask(name, Effect.RERUN, state=State.FAILED) for name in names)
    steps = tuple(
        Step(Kind.CLEAR, name, (PlannedRun(_DAY + timedelta(days=day), tasks[day:], f"run_{day}"),))
        for name in names
        for day in range(len(tasks))
    )
    request = Request(Verb.CLEAR, names[0], reason="why " * 500)
    offers = tuple(Offer(name, request) for name in names)
    notices = tuple(Notice(concern, "A long notice. " * 100, offers) for concern in Concern)
    links = tuple(Link(names[0], name, LinkKind.SENSOR, name) for name in names[1:])
    zone = Zone("UTC", "UTC", "from Airflow")
    plan = Plan(request, "prod", zone, dict.fromkeys(names, zone), steps, notices, links=links)
    case = Case("0" * 12, plan, PlanState.PROPOSED, Person("U0", "x" * 80), Place("C0"), _DAY, version=0)
    needs = [Need(Rule(dags=(name,), approvers=("members",)), (name,), None) for name in names]
    return blocks(card(case, needs, command, _DAY).parts, lambda requests: ["0" * 32] * len(requests))
