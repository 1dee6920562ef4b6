"""Starting the steps whose turn it is, at the plan's pace and under today's rules."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from time import monotonic

import structlog

from bot.airflow.errors import AirflowError, Denied
from bot.model.case import IN_FLIGHT, Person, PlanState, Progress, StepState
from bot.model.journal import Evidence, Journal
from bot.model.plan import Kind
from bot.model.request import Refusal
from bot.planning.progress.pace import ready
from bot.policy import Policy
from bot.work.advance.course import WHOLE_PLAN, Course
from bot.work.advance.job import Job, LeaveAlone, NotYet, Sight
from bot.work.advance.kinds import WAYS
from bot.work.advance.sending import TRIES, Result, Sender

_TURN = 1.0  # seconds of sending, after which the loop watches again
_MAY_PAUSE = frozenset({Kind.TRIGGER, Kind.BACKFILL})

log = structlog.get_logger()


@dataclass
class Starter:
    env: str
    most_runs: int  # in flight on this Airflow
    policy: Policy
    look_up: Callable[[Person], Person]
    sender: Sender
    # As last read, so that a full DAG costs no call.
    _dag_limits: dict[str, int] = field(default_factory=dict)

    def job(self, course: Course, number: int, sight: Sight) -> Job:
        rule = self.policy.rule_for(self.env, course.case.plan.steps[number].dag_id)
        return Job(course.case, number, sight, rule)

    def start_some(
        self,
        courses: Collection[Course],
        sight: Sight,
        is_stopping: Callable[[], bool],
        apart: Callable[[Course], AbstractContextManager[None]],
    ) -> bool:
        """Whether there may be more to start at once."""
        load, end = _Load(courses), monotonic() + _TURN
        going = [each for each in courses if each.state is PlanState.APPROVED and each.is_due(WHOLE_PLAN)]
        # A small plan does not queue behind a large one.
        for course in sorted(going, key=lambda each: (load.of_plan[each.case.id], each.last_turn)):
            with apart(course):
                if self._start_of(course, load, sight, lambda: is_stopping() or monotonic() > end):
                    return True
        return False

    def _start_of(self, course: Course, load: "_Load", sight: Sight, is_over: Callable[[], bool]) -> bool:
        """Whether the turn ended before the plan's next step."""
        objections = None
        for number in ready(course.case.plan, course.progress):
            dag_id = course.case.plan.steps[number].dag_id
            if not self._has_room(load, course, number):
                break
            if not (self._is_dag_free(load, course, number) and course.is_due(dag_id)):
                continue
            if is_over():
                return True
            course.last_turn = monotonic()
            objections = self._objections(course) if objections is None else objections
            try:
                if dag_id in objections:
                    course.leave_alone({number: objections[dag_id]})
                elif not self._start(course, self.job(course, number, sight)):
                    break
            finally:
                load.add(course, number)
        return False

    def _has_room(self, load: "_Load", course: Course, number: int) -> bool:
        plan, runs = course.case.plan, len(course.case.plan.steps[number].runs)
        fits_airflow = load.total + runs <= max(self.most_runs, runs)
        return not runs or (
            fits_airflow and load.of_plan[course.case.id] + runs <= max(plan.max_active, runs)
        )

    def _is_dag_free(self, load: "_Load", course: Course, number: int) -> bool:
        step = course.case.plan.steps[number]
        limit = self._dag_limits.get(step.dag_id, 1) if step.kind not in {Kind.PAUSE, Kind.UNPAUSE} else None
        has_room = limit is None or step.kind is Kind.MARK or load.of_dag[step.dag_id] < limit
        return has_room and load.sending.isdisjoint({(step.dag_id, None), (step.dag_id, course.case.id)})

    def _objections(self, course: Course) -> dict[str, str]:
        """The rules and people as they are now, by DAG."""
        case, found = course.case, {}
        course.people = [self.look_up(each) for each in course.people]
        requester, *approvers = course.people
        for dag_id in case.plan.dag_ids:
            try:
                self.policy.check(requester, self.env, dag_id, to_write=True)
            except Refusal:
                found[dag_id] = f"The rules no longer let {requester.name} ask for changes to {dag_id}."
        allowed = tuple(step for step in case.plan.steps if step.dag_id not in found)
        for need in self.policy.needs(replace(case.plan, steps=allowed), 0):
            if need.missing(requester, approvers):
                found |= dict.fromkeys(need.dag_ids, "Its approvals no longer satisfy the DAG's rule.")
        return found

    def _start(self, course: Course, job: Job) -> bool:
        """False if the plan has been stopped or held meanwhile."""
        number, dag_id, now = job.number, job.step.dag_id, self.sender.clock
        try:
            evidence = self._check(job)
        except LeaveAlone as change:
            course.leave_alone({number: str(change)})
            return True
        except (NotYet, AirflowError) as wait:
            course.put_off(dag_id)
            dag = job.sight.dags.get(dag_id)
            needs_a_person = isinstance(wait, Denied) or (dag is not None and dag.is_paused)
            needs_a_person |= isinstance(wait, NotYet) and wait.needs_a_person
            course.report({number: Progress(cause=str(wait))}, str(wait) if needs_a_person else None)
            return True
        except Exception:
            log.exception("could not check a step", plan=course.case.id, step=number)
            course.leave_alone(
                {number: "The bot hit a fault while checking it. The bot's log has the cause."}
            )
            return True
        progress = Progress(StepState.SENDING, started=now())
        journal = self.sender.about_to_send(Journal(evidence))
        if not self.sender.tenure.steps.begin(course.case.id, number, progress, journal):
            return False
        course.progress[number], course.journals[number] = progress, journal
        self.settle(course, job, self.sender.carry_on(job, journal, has_begun_now=True))
        return True

    def _check(self, job: Job) -> Evidence:
        step, dag = job.step, job.sight.dag(job.step.dag_id)
        if dag is None:
            raise LeaveAlone("The DAG has been deleted since the card.")
        self._dag_limits[dag.dag_id] = max(1, dag.max_active_runs)
        is_to_run = any(run.run_id is None or task.may_run for run in step.runs for task in run.tasks)
        if dag.is_paused and is_to_run:
            raise NotYet(f"{dag.dag_id} is paused. The bot writes nothing until someone unpauses it.")
        if dag.is_stale and is_to_run:
            raise NotYet(f"The file of {dag.dag_id} is gone or no longer imports.")
        return WAYS[step.kind].check(job)

    def settle(self, course: Course, job: Job, result: Result) -> None:
        """Record where sending has left a step."""
        number, state, cause = job.number, result.state, result.cause
        course.journals[number] = result.journal
        course.refused[number] += result.was_refused
        if course.refused[number] >= TRIES:
            state, cause = StepState.LEFT_ALONE, f"Airflow failed {TRIES} times to take it. Its log says why."
        elif state is StepState.SENT and not job.step.runs:
            state = StepState.SUCCEEDED
        if state in {StepState.WAITING, StepState.SENDING}:
            course.put_off(job.step.dag_id if state is StepState.WAITING else number)
        else:
            course.put_off_since.pop(job.step.dag_id, None)
        course.report({number: Progress(state, cause)})


class _Load:
    """The runs in flight. A stalled one holds up its own plan, and no other."""

    def __init__(self, courses: Collection[Course]) -> None:
        self.total = 0
        self.of_plan: Counter[str] = Counter()
        self.of_dag: Counter[str] = Counter()
        self.sending: set[tuple[str, str | None]] = set()  # a DAG, and the one plan that must wait, or all
        for course in courses:
            for number in course.journals:
                self.add(course, number)

    def add(self, course: Course, number: int) -> None:
        step, progress = course.case.plan.steps[number], course.progress[number]
        if progress.state is StepState.SENDING:
            # A step in mid-send may be holding its DAG paused.
            self.sending.add((step.dag_id, None if step.kind in _MAY_PAUSE else course.case.id))
        if progress.state in IN_FLIGHT:
            is_stalled = progress.state is StepState.SENT and progress.cause is not None
            self.total += 0 if is_stalled else len(step.runs)
            self.of_plan[course.case.id] += len(step.runs)
            self.of_dag[step.dag_id] += 0 if is_stalled else len(step.runs)
