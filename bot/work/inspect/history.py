"""Who asked for what, and how it ended."""

from bot.model.answer import Answer
from bot.model.case import Person
from bot.model.request import Refusal, Request
from bot.store.cases import Cases
from bot.work.airflows import Airflows


def history(airflows: Airflows, cases: Cases, person: Person, request: Request) -> Answer:
    raise Refusal("The bot cannot show its history yet.")
