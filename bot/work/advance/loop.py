"""The one loop that advances the approved plans of an Airflow. The database is its only lasting memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event
from time import monotonic

import structlog

from bot.airflow.errors import AirflowError
from bot.model import limits
from bot.model.case import OPEN, Person, PlanState, StepState
from bot.planning.progress.pace import has_failed_in_a_row, held_back
from bot.store.cases import Cases
from bot.store.decisions import Decisions
from bot.store.leadership import Leadership
from bot.store.steps import Deposed
from bot.work.advance.course import WHOLE_PLAN, Course
from bot.work.advance.following import follow
from bot.work.advance.job import Sight
from bot.work.advance.sending import Sender
from bot.work.advance.setbacks import mind_the_waits, set_back
from bot.work.advance.starting import Starter
from bot.work.advance.tenure import Tenure
from bot.work.airflows import Airflows

QUICKEST, SLOWEST = 0.4, 2.0  # seconds between passes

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
        self._tenure = Tenure(cases, leadership)
        self._on_change = on_change
        entry = self._server.entry
        sender = Sender(self._tenure, cases.clock, entry.timeout)
        self._starter = Starter(env, entry.max_active, airflows.policy, look_up, sender)
        self._courses: dict[str, Course] = {}
        self._unreadable: set[str] = set()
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
            with self._apart(course):
                self._close(course)
        active = [each for each in courses if each.journals or self._has_more_to_send(each)]
        if due := [each for each in active if each.is_due(WHOLE_PLAN)]:
            try:
                is_more = self._work(active, due, is_stopping)
            except AirflowError as error:
                for course in due:
                    self._set_back(course, error)
        if is_more or not active:
            return 0 if is_more else QUICKEST
        calm = (self._clock() - max(course.moved for course in active)).total_seconds()
        return max(QUICKEST, calm / 10)

    def _load(self) -> None:
        if self._tenure.renew():
            self._courses = {}
        states = self._tenure.steps.under_way(self._env)
        self._courses = {plan_id: course for plan_id, course in self._courses.items() if plan_id in states}
        for plan_id, state in states.items():
            if plan_id in self._courses:
                self._courses[plan_id].state = state
            elif plan_id not in self._unreadable:
                self._take_up(plan_id)

    def _take_up(self, plan_id: str) -> None:
        try:
            case = self._cases.get(plan_id)
            assert case is not None
            self._courses[plan_id] = Course(case, self._cases, self._tenure, self._on_change)
        except ValueError as error:  # its message would quote the plan, which may hold a conf
            log.error("cannot read a stored plan", plan=plan_id, cause=type(error).__name__)
            self._unreadable.add(plan_id)

    def _has_more_to_send(self, course: Course) -> bool:
        return course.state is PlanState.APPROVED and bool(course.numbers(StepState.WAITING))

    def _work(self, active: list[Course], due: list[Course], is_stopping: Callable[[], bool]) -> bool:
        sight, starter = Sight(self._server.connect()), self._starter
        for course in due:
            for number in filter(course.is_due, course.numbers(StepState.SENDING)):
                with self._apart(course):
                    job = starter.job(course, number, sight)
                    starter.settle(course, job, starter.sender.carry_on(job, course.journals[number]))
            with self._apart(course):
                follow(course, partial(starter.job, course, sight=sight), self._clock())
                self._close(course)
            if course.is_due(WHOLE_PLAN):
                course.put_off_since.pop(WHOLE_PLAN, None)
        return starter.start_some(active, sight, is_stopping, self._apart)

    @contextmanager
    def _apart(self, course: Course) -> Iterator[None]:
        """What goes wrong with one plan holds up no other."""
        self.last_pass = monotonic()
        try:
            yield
        except Deposed:
            raise
        except Exception as error:
            self._set_back(course, error)
            if isinstance(error, AirflowError):
                self._server.connect()  # raises if Airflow is down for all, which spares each plan a timeout

    def _set_back(self, course: Course, error: Exception) -> None:
        if isinstance(error, AirflowError):
            cause = str(error)
            log.warning("Airflow failed", plan=course.case.id, cause=cause)
        else:
            cause = "The bot hit a fault, and its log has the cause."
            log.error("could not advance a plan", plan=course.case.id, exc_info=error)
        set_back(course, cause, self._clock())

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
        mind_the_waits(course, self._clock())
        if all(each.state not in OPEN for each in course.progress):
            self._tenure.steps.finish(case.id)
            self._on_change()

    def _hold_after_failures(self, course: Course) -> None:
        case = course.case
        if not (self._has_more_to_send(course) and has_failed_in_a_row(course.progress, case.asked)):
            return
        if has_failed_in_a_row(course.progress, self._tenure.steps.resumed(case.id) or case.asked):
            count = limits.FAILED_RUNS_IN_A_ROW
            why = f"{count} runs in a row have failed, so the cause may not be mended yet."
            if self._decisions.hold(case.id, why):
                course.state = PlanState.HELD
                self._on_change()
