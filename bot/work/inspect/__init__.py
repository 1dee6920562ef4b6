"""The questions that a person can ask about Airflow. Nothing here writes."""

from bot.model.answer import Answer
from bot.model.case import Person
from bot.model.request import Refusal, Request, Verb
from bot.work.airflows import Airflows

QUESTIONS = frozenset({Verb.FAILURES, Verb.STATUS, Verb.LOGS, Verb.SCHEDULE})


def answer(airflows: Airflows, person: Person | None, request: Request) -> Answer:
    raise Refusal(f"The bot cannot answer {request.verb} yet. Look in Airflow.")
