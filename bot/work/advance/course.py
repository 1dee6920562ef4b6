"""One approved plan as the leader follows it: the database's record, and what is only worth remembering."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import structlog

from bot.model.case import IN_FLIGHT, OPEN, Case, Happening, Progress, StepState
from bot.store.cases import Cases
from bot.work.advance.tenure import Tenure
from bot.work.advance.watching import Watch

WHOLE_PLAN = None
Matter = str | int | None  # a DAG for a waiting step, a number for one in hand, or the whole plan
_SOONEST, _LATEST = timedelta(seconds=1), timedelta(seconds=30)

log = structlog.get_logger()


class Course:
    def __init__(self, case: Case, cases: Cases, tenure: Tenure, on_change: Callable[[], None]) -> None:
        self.case = case
        self.state = case.state
        self.people = [case.requester, *case.approvers]  # as last known, for when Slack cannot say
        self.progress = list(case.progress)
        self.journals = tenure.steps.journals(case.id)
        self.watches: dict[int, Watch] = {}
        self.put_off_since: dict[Matter, datetime] = {}
        self._not_before: dict[Matter, datetime] = {}
        self.last_turn = 0.0  # when one of its steps was last checked, by the monotonic clock
        self.refused: Counter[int] = Counter()
        self.moved = self.looked = cases.clock()
        self._clock = cases.clock
        self._cases = cases
        self._tenure = tenure
        self._on_change = on_change
        self._announced = {
            each.detail for each in cases.events(case.id) if each.happening is Happening.STALLED
        }

    def reload(self) -> None:
        case = self._cases.get(self.case.id)
        assert case is not None
        self.progress, self.journals = list(case.progress), self._tenure.steps.journals(case.id)

    def numbers(self, state: StepState) -> list[int]:
        return [number for number, each in enumerate(self.progress) if each.state is state]

    def is_due(self, matter: Matter) -> bool:
        return matter not in self._not_before or self._not_before[matter] <= self._clock()

    def put_off(self, matter: Matter) -> None:
        """The longer it has waited, the less often it is tried: a DAG can stay paused all day."""
        now = self._clock()
        waited = now - self.put_off_since.setdefault(matter, now)
        self._not_before[matter] = now + min(max(waited / 8, _SOONEST), _LATEST)

    def report(self, changes: Mapping[int, Progress], stall: str | None = None) -> None:
        """Commits what differs. A stall is announced once."""
        now, news = self._clock(), {}
        for number, progress in changes.items():
            old = self.progress[number]
            new = replace(progress, started=old.started, ended=None if progress.state in OPEN else now)
            if new != old:
                news[number] = new
        stall = None if stall in self._announced else stall
        if not news and not stall:
            return
        self._tenure.steps.report(self.case.id, news, stall)
        self._announced.add(stall or "")
        for number, progress in news.items():
            if progress.state is not self.progress[number].state:
                if progress.state not in {StepState.WAITING, StepState.SENDING}:
                    self.moved = now
                log.info("step", plan=self.case.id, step=number, state=progress.state, cause=progress.cause)
            self.progress[number] = progress
            if progress.state not in IN_FLIGHT:
                self.journals.pop(number, None)
                self.watches.pop(number, None)
        self._on_change()

    def leave_alone(self, causes: Mapping[int, str]) -> None:
        self.report({number: Progress(StepState.LEFT_ALONE, cause) for number, cause in causes.items()})
