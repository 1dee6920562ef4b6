"""The one loop that advances the approved plans of an Airflow. The database is its only lasting memory."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from threading import Event
from time import monotonic

import structlog

from bot.airflow.errors import AirflowError
from bot.model import limits
from bot.model.case import OPEN, Person, PlanState, StepState
from bot.planning.pace import has_failed_in_a_row, held_back
from bot.store.cases import Cases
from bot.store.decisions import Decisions
from bot.store.leadership import Leadership
from bot.store.steps import Deposed, Steps
from bot.work.advance.course import Course
from bot.work.advance.following import follow
from bot.work.advance.job import Sight
from bot.work.advance.sending import Sender
from bot.work.advance.starting import Starter
from bot.work.airflows import Airflows

QUICKEST, SLOWEST = 0.4, 2.0  # seconds between passes
_SILENCE = timedelta(minutes=1)  # of Airflow, after which the thread is told

log = structlog.get_logger()


class Loop:
    def __init__(
        self,
        env: str,
        airflows: Airflows,
        cases: Cases,
        leadership: Leadership,
        look_up: Callable[[Person], Person],
        on_change: Callable[[], None],
    ) -> None:
        self._env = env
        self._server = airflows.servers[env]
        self._cases = cases
        self._clock = cases.clock
        self._decisions = Decisions(cases)
        self._leadership = leadership
        self._steps = Steps(cases, leadership.token)
        self._on_change = on_change
        entry = self._server.entry
        sender = Sender(self._steps, leadership, cases.clock, entry.timeout)
        self._starter = Starter(env, entry.max_active, airflows.policy, look_up, sender)
        self._courses: dict[str, Course] = {}
        self._term = 0
        self._woken = Event()
        self.last_pass = monotonic()

    def wake(self) -> None:
        self._woken.set()

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            self._woken.clear()
            began = self.last_pass = monotonic()
            try:
                rest = self.advance(stop.is_set) if self._leadership.leads else QUICKEST
            except Deposed:
                log.info("lost the lead", env=self._env)
                self._courses, rest = {}, QUICKEST
            except Exception:
                log.exception("the loop failed, and starts again from the database", env=self._env)
                self._courses, rest = {}, SLOWEST
            # A heavy poll is followed by a longer rest, so that watching takes little of Airflow's time.
            self._woken.wait(rest and min(max(rest, monotonic() - began), SLOWEST))

    def advance(self, is_stopping: Callable[[], bool] = lambda: False) -> float:
        """One pass; how long the next can wait. With no plan under way it calls no Airflow."""
        self._decisions.expire_proposals()
        self._load()
        courses, is_more = list(self._courses.values()), False
        for course in courses:
            self._close(course)
        if active := [each for each in courses if each.journals or self._has_more_to_send(each)]:
            try:
                is_more = self._work(active, Sight(self._server.connect()), is_stopping)
            except AirflowError as error:
                self._wait_for_airflow(active, str(error))
                return SLOWEST
        if is_more or not active:
            return 0 if is_more else QUICKEST
        calm = (self._clock() - max(course.moved for course in active)).total_seconds()
        return max(QUICKEST, calm / 10)

    def _load(self) -> None:
        if self._term != self._leadership.term:  # another may have led in between
            self._courses, self._term = {}, self._leadership.term
        states = self._steps.under_way(self._env)
        self._courses = {plan_id: course for plan_id, course in self._courses.items() if plan_id in states}
        for plan_id, state in states.items():
            if plan_id not in self._courses and (case := self._cases.get(plan_id)):
                self._courses[plan_id] = Course(case, self._cases, self._steps, self._on_change)
            self._courses[plan_id].state = state

    def _has_more_to_send(self, course: Course) -> bool:
        return course.state is PlanState.APPROVED and bool(course.numbers(StepState.WAITING))

    def _work(self, courses: list[Course], sight: Sight, is_stopping: Callable[[], bool]) -> bool:
        for course in courses:
            for number in filter(course.is_due, course.numbers(StepState.SENDING)):
                job = self._starter.job(course, number, sight)
                self._starter.settle(course, job, self._starter.sender.carry_on(job, course.journals[number]))
            follow(course, partial(self._starter.job, course, sight=sight), self._clock())
            self._close(course)
        return self._starter.start_some(courses, sight, is_stopping)

    def _close(self, course: Course) -> None:
        """End the steps that can never be sent, then the plan if nothing of it is open."""
        case, waiting = course.case, course.numbers(StepState.WAITING)
        assert case.approved is not None
        if course.state is PlanState.STOPPING:
            course.leave_alone(dict.fromkeys(waiting, "The plan was stopped before it was sent."))
        elif self._clock() > case.approved + limits.APPROVAL_LIFE:
            course.leave_alone(dict.fromkeys(waiting, "It was not sent within 24 hours of the approval."))
        elif waiting:
            course.leave_alone(held_back(case.plan, course.progress))
            self._hold_after_failures(course)
        if all(each.state not in OPEN for each in course.progress):
            self._steps.finish(case.id)
            self._on_change()

    def _hold_after_failures(self, course: Course) -> None:
        case = course.case
        if not (self._has_more_to_send(course) and has_failed_in_a_row(course.progress, case.asked)):
            return
        if has_failed_in_a_row(course.progress, self._steps.resumed(case.id) or case.asked):
            why = (
                f"{limits.FAILED_RUNS_IN_A_ROW} runs in a row have failed, so the cause may "
                "not be mended yet."
            )
            if self._decisions.hold(case.id, why):
                course.state = PlanState.HELD
                self._on_change()

    def _wait_for_airflow(self, courses: list[Course], cause: str) -> None:
        for course in courses:
            log.warning("Airflow failed", plan=course.case.id, cause=cause)
            # A write may have been cut short by a failed read, and the database knows how far it got.
            course.journals = self._steps.journals(course.case.id)
            if self._clock() - course.moved > _SILENCE:
                course.report({}, f"The bot cannot follow this plan for now, and keeps trying. {cause}")
