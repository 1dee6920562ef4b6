"""One approved plan as the leader follows it: the database's record, and what is only worth remembering."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

import structlog

from bot.model.case import IN_FLIGHT, OPEN, Case, Happening, Progress, StepState
from bot.store.cases import Cases
from bot.store.steps import Steps
from bot.work.advance.watching import Watch

log = structlog.get_logger()


class Course:
    def __init__(self, case: Case, cases: Cases, steps: Steps, on_change: Callable[[], None]) -> None:
        self.case = case
        self.state = case.state
        self.progress = list(case.progress)
        self.journals = steps.journals(case.id)
        self.watches: dict[int, Watch] = {}
        self.not_before: dict[
            str | int, datetime
        ] = {}  # by DAG for a waiting step, by number for one in hand
        self.refused: Counter[int] = Counter()
        self.moved = self.looked = cases.clock()
        self._clock = cases.clock
        self._steps = steps
        self._on_change = on_change
        self._announced = {
            each.detail for each in cases.events(case.id) if each.happening is Happening.STALLED
        }

    def numbers(self, state: StepState) -> list[int]:
        return [number for number, each in enumerate(self.progress) if each.state is state]

    def is_due(self, what: str | int) -> bool:
        return what not in self.not_before or self.not_before[what] <= self._clock()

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
        self._steps.report(self.case.id, news, stall)
        self._announced.add(stall or "")
        for number, progress in news.items():
            if progress.state is not self.progress[number].state:
                self.moved = now
                log.info("step", plan=self.case.id, step=number, state=progress.state, cause=progress.cause)
            self.progress[number] = progress
            if progress.state not in IN_FLIGHT:
                self.journals.pop(number, None)
                self.watches.pop(number, None)
        self._on_change()

    def leave_alone(self, causes: Mapping[int, str]) -> None:
        self.report({number: Progress(StepState.LEFT_ALONE, cause) for number, cause in causes.items()})
