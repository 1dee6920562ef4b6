"""A step's transitions. Only the leader makes them: each is fenced by its token."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.case import IN_FLIGHT, OPEN, UNDER_WAY, Happening, PlanState, Progress, StepState
from bot.model.journal import Journal
from bot.store.cases import PROGRESS, Cases, dump, load
from bot.store.decisions import take_turn, touch
from bot.store.tables import claims, plans, steps

JOURNAL = TypeAdapter(Journal)


class Deposed(Exception):
    """Another process leads now."""


class Steps:
    def __init__(self, cases: Cases, token: str) -> None:
        self._cases = cases
        self._database = cases.database
        self.token = token

    @contextmanager
    def _leading(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            if take_turn(connection).leader != self.token:
                raise Deposed
            yield connection

    def under_way(self, env: str) -> dict[str, PlanState]:
        """Oldest approval first."""
        query = sa.select(plans.c.id, plans.c.state).where(plans.c.state.in_(UNDER_WAY), plans.c.env == env)
        with self._database.reading() as connection:
            return {row.id: PlanState(row.state) for row in connection.execute(query.order_by("approved"))}

    def journals(self, plan_id: str) -> dict[int, Journal]:
        """Of the steps in flight."""
        query = sa.select(steps.c.number, steps.c.journal).where(steps.c.plan_id == plan_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(steps.c.state.in_(IN_FLIGHT)))
            return {row.number: load(JOURNAL, row.journal) for row in rows}

    def resumed(self, plan_id: str) -> datetime | None:
        with self._database.reading() as connection:
            at: datetime | None = connection.scalar(sa.select(plans.c.resumed).where(plans.c.id == plan_id))
            return at

    def begin(self, plan_id: str, number: int, progress: Progress, journal: Journal) -> bool:
        """Claim a waiting step. False if its plan has been stopped or held since it was read."""
        with self._leading() as connection:
            if not touch(connection, plan_id, [PlanState.APPROVED]):
                return False
            change = _change(plan_id, number, progress).where(steps.c.state == StepState.WAITING)
            return connection.execute(change.values(journal=dump(JOURNAL, journal))).rowcount == 1

    def note(self, plan_id: str, number: int, journal: Journal, wrote: str | None = None) -> None:
        with self._leading() as connection:
            this = steps.update().where(steps.c.plan_id == plan_id, steps.c.number == number)
            connection.execute(this.values(journal=dump(JOURNAL, journal)))
            if wrote:
                self._cases.record(connection, Happening.WROTE, plan_id, detail=wrote)

    def report(self, plan_id: str, changes: Mapping[int, Progress], stall: str | None = None) -> None:
        """A step that ends gives up its claims. `stall` is announced in the thread."""
        with self._leading() as connection:
            touch(connection, plan_id, UNDER_WAY)
            for number, progress in changes.items():
                change = _change(plan_id, number, progress).where(steps.c.state.in_(OPEN))
                connection.execute(change if progress.state in OPEN else change.values(journal=None))
            if ended := [number for number, progress in changes.items() if progress.state not in OPEN]:
                connection.execute(
                    claims.delete().where(claims.c.plan_id == plan_id, claims.c.number.in_(ended))
                )
            if stall:
                self._cases.record(connection, Happening.STALLED, plan_id, detail=stall)

    def finish(self, plan_id: str) -> None:
        with self._leading() as connection:
            state = sa.case(
                (plans.c.state == PlanState.STOPPING, PlanState.STOPPED), else_=PlanState.FINISHED
            )
            if touch(connection, plan_id, UNDER_WAY, state=state, ended=self._cases.clock()):
                self._cases.record(connection, Happening.ENDED, plan_id)


def _change(plan_id: str, number: int, progress: Progress) -> sa.Update:
    this = steps.update().where(steps.c.plan_id == plan_id, steps.c.number == number)
    return this.values(state=progress.state, progress=dump(PROGRESS, progress))
