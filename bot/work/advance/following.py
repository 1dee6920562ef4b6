"""Following a plan's sent steps: their progress, their ends and their stalls."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from bot.model.case import PlanState, Progress, StepState
from bot.model.limits import APPROVAL_LIFE
from bot.work.advance.course import Course
from bot.work.advance.job import Job
from bot.work.advance.stalls import stall_of
from bot.work.advance.watching import AT_WORK, Watch, conclusions, ended, first_error, poll

STILL = timedelta(seconds=8)
_ERRORS = 3  # more would only repeat them, at the cost of a log each


def follow(course: Course, job_of: Callable[[int], Job], now: datetime) -> None:
    jobs = {number: job_of(number) for number in course.numbers(StepState.SENT)}
    if not jobs:
        return
    for number, job in jobs.items():
        watch = course.watches.get(number) or Watch.of(job, course.journals[number].evidence)
        course.watches[number] = watch
        if len(watch.run_ids) < len(job.step.runs):
            watch.run_ids = [run.run_id for run in job.runs()]
    airflow = next(iter(jobs.values())).airflow
    if poll(airflow, course.watches.values()):
        course.moved = now
    still_for = now - course.moved
    # Look closer less and less often: a stall can last all night.
    is_still = still_for >= STILL and now - course.looked >= min(still_for / 4, timedelta(minutes=1))
    if is_still:
        course.looked = now
    is_busy = any(row.state in AT_WORK for watch in course.watches.values() for row in watch.pending)
    changes: dict[int, Progress] = {}
    stall, ends = None, conclusions(jobs, course.watches, is_still=is_still)
    for number, job in jobs.items():
        watch, old = course.watches[number], course.progress[number]
        if progress := ends.get(number):
            is_first = sum(each.error is not None for each in (*course.progress, *changes.values())) < _ERRORS
            changes[number] = replace(progress, error=first_error(job, progress) if is_first else None)
            continue
        cause = None if course.moved == now else old.cause
        if is_still and not is_busy:
            cause = stall_of(job, watch, still_for)
            stall = stall or cause
        if cause and (course.state is PlanState.STOPPING or still_for > APPROVAL_LIFE):
            changes[number] = replace(ended(job, watch, job.runs()), state=StepState.STUCK, cause=cause)
        else:
            changes[number] = Progress(StepState.SENT, cause, watch.tasks_ended())
    course.report(changes, stall)
