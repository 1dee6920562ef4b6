"""A plan that gets nowhere: telling its thread, and in the end giving its steps up."""

from dataclasses import replace
from datetime import datetime, timedelta

from bot.model.case import PlanState, StepState
from bot.model.limits import APPROVAL_LIFE
from bot.work.advance.course import WHOLE_PLAN, Course
from bot.work.advance.stalls import LONG

_SILENCE = timedelta(minutes=1)  # of Airflow, after which the thread is told


def set_back(course: Course, cause: str, now: datetime) -> None:
    """The plan could not be followed just now."""
    course.reload()  # a write may have been cut short, and the database knows how far it got
    course.put_off(WHOLE_PLAN)
    silence = now - course.put_off_since[WHOLE_PLAN]
    if silence < _SILENCE:
        return
    course.report({}, f"The bot cannot follow this plan for now, and keeps trying. {cause}")
    if course.state is PlanState.STOPPING or silence > APPROVAL_LIFE:
        lost = f"It was sent, but could not be followed. {cause}"
        _give_up(course, course.numbers(StepState.SENT), StepState.STUCK, lost)


def mind_the_waits(course: Course, now: datetime) -> None:
    """With nothing sent there is nothing to watch, so no stall would ever be found."""
    if now - course.moved < LONG or course.numbers(StepState.SENT):
        return
    waiting = course.numbers(StepState.WAITING) if course.state is PlanState.APPROVED else []
    causes = (course.progress[number].cause for number in (*course.numbers(StepState.SENDING), *waiting))
    course.report({}, next(filter(None, causes), None))
    if now - course.moved > APPROVAL_LIFE:
        sending = course.numbers(StepState.SENDING)
        old = [number for number in sending if now - (course.progress[number].started or now) > APPROVAL_LIFE]
        cause = "For 24 hours the bot could not finish writing it. Look at it, and at its DAG, in Airflow."
        _give_up(course, old, StepState.UNKNOWN, cause)


def _give_up(course: Course, numbers: list[int], end: StepState, cause: str) -> None:
    course.report({number: replace(course.progress[number], state=end, cause=cause) for number in numbers})
