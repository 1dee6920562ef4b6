"""A plan's transitions. Each is one transaction, so of two that race exactly one wins."""

from collections.abc import Callable, Collection, Iterator
from datetime import UTC, timedelta
from typing import Any

import sqlalchemy as sa

from bot.model.case import Case, Happening, Person, PlanState, Progress
from bot.model.limits import PROPOSAL_LIFE
from bot.model.plan import Plan
from bot.store.cases import PROGRESS, Cases, dump
from bot.store.tables import claims, control, plans, steps

# Given the approvers so far and how many tasks the requester confirmed alone in the last hour: None while
# more approvals are needed, otherwise how many tasks this plan adds to that count. It may raise.
Judge = Callable[[tuple[Person, ...], int], int | None]


class Frozen(Exception):
    """Its message says who froze the bot."""


class Claimed(Exception):
    def __init__(self, plan_id: str) -> None:
        self.plan_id = plan_id


def touch(connection: sa.Connection, plan_id: str, states: Collection[PlanState], **values: Any) -> bool:
    """Change a plan if it is in one of these states, and have its card redrawn."""
    change = plans.update().where(plans.c.id == plan_id, plans.c.state.in_(states))
    return (
        connection.execute(change.values(version=plans.c.version + 1, is_stale=True, **values)).rowcount == 1
    )


def take_turn(connection: sa.Connection) -> sa.Row[Any]:
    return connection.execute(control.update().values(id=1).returning(control)).one()


class Decisions:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._database = cases.database
        self._clock = cases.clock

    def approve(self, case: Case, person: Person, judge: Judge) -> bool:
        """Add one approval; the last one claims the tasks and starts the plan. False if it is too late."""
        wanted = list(_claims(case.plan, case.id))
        with self._database.writing() as connection:
            frozen, now = take_turn(connection).frozen, self._clock()
            if now >= case.asked + PROPOSAL_LIFE or not touch(connection, case.id, [PlanState.PROPOSED]):
                return False
            if frozen:
                raise Frozen(frozen)
            earlier = self._cases.approvers(connection, case.id)
            alone = judge(earlier, self._confirmed_alone(connection, case.requester))
            self._cases.record(connection, Happening.APPROVED, case.id, person)
            if alone is None:
                return True
            if holder := _holder(connection, wanted):
                raise Claimed(holder)
            if wanted:
                connection.execute(claims.insert(), wanted)
            waiting = {"plan_id": case.id, "state": Progress().state, "progress": dump(PROGRESS, Progress())}
            connection.execute(steps.insert(), [waiting | {"number": n} for n in range(len(case.plan.steps))])
            started = {"state": PlanState.APPROVED, "approved": now, "confirmed_alone": alone}
            return touch(connection, case.id, [PlanState.PROPOSED], **started)

    def holder(self, plan: Plan) -> str | None:
        """The plan under way that holds some of this plan's tasks or dates."""
        with self._database.reading() as connection:
            is_any = connection.scalar(sa.select(claims.c.plan_id).limit(1))
            return _holder(connection, list(_claims(plan, ""))) if is_any else None

    def confirmed_alone(self, person: Person) -> int:
        with self._database.reading() as connection:
            return self._confirmed_alone(connection, person)

    def _confirmed_alone(self, connection: sa.Connection, person: Person) -> int:
        theirs = sa.select(sa.func.sum(plans.c.confirmed_alone)).where(plans.c.requester_id == person.id)
        return connection.scalar(theirs.where(plans.c.approved > self._clock() - timedelta(hours=1))) or 0

    def cancel(self, plan_id: str, person: Person | None, why: str) -> bool:
        values = {"state": PlanState.CANCELLED, "ended": self._clock(), "why": why}
        return self._move(plan_id, [PlanState.PROPOSED], Happening.CANCELLED, person, values)

    def stop(self, plan_id: str, person: Person) -> bool:
        values = {"state": PlanState.STOPPING, "why": f"Stopped by {person.name}."}
        return self._move(plan_id, [PlanState.APPROVED, PlanState.HELD], Happening.STOPPED, person, values)

    def hold(self, plan_id: str, why: str) -> bool:
        return self._move(plan_id, [PlanState.APPROVED], Happening.HELD, None, _held(why))

    def resume(self, plan_id: str, person: Person) -> bool:
        values = {"state": PlanState.APPROVED, "why": None, "resumed": self._clock()}
        with self._database.writing() as connection:
            if frozen := take_turn(connection).frozen:
                raise Frozen(frozen)
            return self._move_in(connection, plan_id, [PlanState.HELD], Happening.RESUMED, person, values)

    def expire_proposals(self) -> None:
        now = self._clock()
        old = sa.select(plans.c.id).where(
            plans.c.state == PlanState.PROPOSED, plans.c.asked <= now - PROPOSAL_LIFE
        )
        with self._database.reading() as connection:
            ids = connection.scalars(old).all()
        for plan_id in ids:
            values = {"state": PlanState.EXPIRED, "ended": now}
            self._move(plan_id, [PlanState.PROPOSED], Happening.EXPIRED, None, values)

    def frozen(self) -> str | None:
        with self._database.reading() as connection:
            frozen: str | None = connection.scalar(sa.select(control.c.frozen))
            return frozen

    def freeze(self, person: Person, why: str) -> int:
        """Hold every plan that is sending; how many."""
        with self._database.writing() as connection:
            if frozen := take_turn(connection).frozen:
                raise Frozen(frozen)
            connection.execute(control.update().values(frozen=why))
            self._cases.record(connection, Happening.FROZE, None, person, why)
            going = [PlanState.APPROVED]
            ids = connection.scalars(sa.select(plans.c.id).where(plans.c.state.in_(going))).all()
            return sum(
                self._move_in(connection, each, going, Happening.HELD, person, _held(why)) for each in ids
            )

    def thaw(self, person: Person) -> bool:
        with self._database.writing() as connection:
            if not take_turn(connection).frozen:
                return False
            connection.execute(control.update().values(frozen=None))
            self._cases.record(connection, Happening.THAWED, None, person)
            return True

    def _move(
        self,
        plan_id: str,
        states: Collection[PlanState],
        happening: Happening,
        person: Person | None,
        values: dict[str, Any],
    ) -> bool:
        with self._database.writing() as connection:
            return self._move_in(connection, plan_id, states, happening, person, values)

    def _move_in(
        self,
        connection: sa.Connection,
        plan_id: str,
        states: Collection[PlanState],
        happening: Happening,
        person: Person | None,
        values: dict[str, Any],
    ) -> bool:
        if has_moved := touch(connection, plan_id, states, **values):
            self._cases.record(connection, happening, plan_id, person, values.get("why") or "")
        return has_moved


def _held(why: str) -> dict[str, Any]:
    return {"state": PlanState.HELD, "why": why}


def _claims(plan: Plan, plan_id: str) -> Iterator[dict[str, Any]]:
    for number, step in enumerate(plan.steps):
        for run in step.runs:
            # By date where there is one, so that a run is the same run before and after it is created.
            name = run.run_id if run.run_id and not run.is_dated else run.date.astimezone(UTC).isoformat()
            owner = {
                "env": plan.env,
                "dag_id": step.dag_id,
                "run": name,
                "plan_id": plan_id,
                "number": number,
            }
            for task in run.tasks:
                yield owner | {"task_id": task.task_id, "map_index": task.map_index}


def _holder(connection: sa.Connection, wanted: list[dict[str, Any]]) -> str | None:
    names = claims.primary_key.columns.keys()
    keys = {tuple(claim[name] for name in names) for claim in wanted}
    rows = connection.execute(claims.select().where(claims.c.dag_id.in_({c["dag_id"] for c in wanted})))
    return next((row.plan_id for row in rows.all() if tuple(row[: len(names)]) in keys), None)
