"""The questions that a person can ask about Airflow. Nothing here writes."""

from collections.abc import Callable

from bot.model.answer import Answer
from bot.model.case import Person
from bot.model.request import Request, Verb
from bot.work.airflows import Airflows, Visit
from bot.work.inspect.failures import failures
from bot.work.inspect.logs import logs
from bot.work.inspect.schedule import schedule
from bot.work.inspect.status import status

_ANSWERS: dict[Verb, Callable[[Visit], Answer]] = {
    Verb.FAILURES: failures,
    Verb.STATUS: status,
    Verb.LOGS: logs,
    Verb.SCHEDULE: schedule,
}
QUESTIONS = frozenset(_ANSWERS)


def answer(airflows: Airflows, person: Person | None, request: Request) -> Answer:
    return _ANSWERS[request.verb](airflows.visit(person, request))
