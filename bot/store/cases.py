"""Keeping and finding cases, their audit trail and the commands behind buttons."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model.case import ANNOUNCED, Case, Event, Happening, Person, Place, PlanState, Progress
from bot.model.plan import Plan
from bot.model.request import Request
from bot.store.database import Database
from bot.store.tables import bodies, commands, events, offers, plan_dags, plans, steps

PLAN, PERSON, PROGRESS = TypeAdapter(Plan), TypeAdapter(Person), TypeAdapter(Progress)
REQUEST = TypeAdapter(Request)
T = TypeVar("T")


def dump(adapter: TypeAdapter[Any], value: object) -> str:
    """Not pydantic's own JSON, which refuses half an emoji, as in a text that was cut short."""
    return json.dumps(adapter.dump_python(value, mode="json"), separators=(",", ":"))


def load(adapter: TypeAdapter[T], text: str) -> T:
    return adapter.validate_python(json.loads(text))


class Cases:
    def __init__(self, database: Database, clock: Callable[[], datetime]) -> None:
        self.database = database
        self.clock = clock
        self._plan = lru_cache(maxsize=32)(self._read_plan)  # a plan never changes

    def add(self, plan: Plan, requester: Person, place: Place) -> Case:
        state = PlanState.PROPOSED if plan.steps and not plan.request.dry_run else PlanState.SHOWN
        case = Case(secrets.token_hex(6), plan, state, requester, place, self.clock(), version=0)
        body = dump(PLAN, plan)
        with self.database.writing() as connection:
            row = {
                "id": case.id,
                "env": plan.env,
                "state": state,
                "requester_id": requester.id,
                "requester": dump(PERSON, requester),
                "channel": place.channel,
                "thread": place.thread,
                "asked": case.asked,
                "confirmed_alone": 0,
                "version": 0,
                "is_stale": True,
            }
            connection.execute(plans.insert(), row)
            connection.execute(bodies.insert(), {"plan_id": case.id, "body": body})
            if plan.steps:
                rows = [{"dag_id": dag_id, "plan_id": case.id} for dag_id in plan.dag_ids]
                connection.execute(plan_dags.insert(), rows)
            self.record(connection, Happening.ASKED, case.id, requester)
        return case

    def get(self, plan_id: str) -> Case | None:
        with self.database.reading() as connection:
            # The plan's row is read first, so the rest is never older than its version.
            row = connection.execute(plans.select().where(plans.c.id == plan_id)).first()
            if row is None:
                return None
            approvers = self.approvers(connection, plan_id)
            query = sa.select(steps.c.progress).where(steps.c.plan_id == plan_id).order_by(steps.c.number)
            progress = tuple(load(PROGRESS, text) for text in connection.scalars(query))
        return Case(
            id=row.id,
            plan=self._plan(plan_id),
            state=PlanState(row.state),
            requester=load(PERSON, row.requester),
            place=Place(row.channel, row.thread),
            asked=row.asked,
            version=row.version,
            card=row.card,
            approvers=approvers,
            approved=row.approved,
            ended=row.ended,
            why=row.why,
            progress=progress,
        )

    def _read_plan(self, plan_id: str) -> Plan:
        with self.database.reading() as connection:
            query = sa.select(bodies.c.body).where(bodies.c.plan_id == plan_id)
            return load(PLAN, connection.execute(query).scalar_one())

    def history(self, dag_id: str | None = None, since: datetime | None = None) -> Iterator[Case]:
        """Every plan that could be approved, newest first. Each is read only when it is reached."""
        query = sa.select(plans.c.id).where(plans.c.state != PlanState.SHOWN).order_by(plans.c.asked.desc())
        if dag_id is not None:
            query = query.join(plan_dags).where(plan_dags.c.dag_id == dag_id)
        if since is not None:
            query = query.where(plans.c.asked >= since)
        with self.database.reading() as connection:
            ids = connection.scalars(query).all()
        return filter(None, map(self.get, ids))

    def count(self, state: PlanState) -> int:
        with self.database.reading() as connection:
            return connection.execute(sa.select(sa.func.count()).where(plans.c.state == state)).scalar_one()

    def record(
        self,
        connection: sa.Connection,
        happening: Happening,
        plan_id: str | None,
        person: Person | None = None,
        detail: str = "",
    ) -> None:
        row = {
            "at": self.clock(),
            "happening": happening,
            "plan_id": plan_id,
            "person": person and dump(PERSON, person),
            "detail": detail,
            "reply": "due" if happening in ANNOUNCED else None,
        }
        connection.execute(events.insert(), row)

    def events(self, plan_id: str | None) -> list[Event]:
        """Of one plan or, with None, the freezes and thaws; oldest first."""
        with self.database.reading() as connection:
            rows = connection.execute(
                events.select().where(events.c.plan_id == plan_id).order_by(events.c.id)
            )
            return [event_of(row) for row in rows]

    def approvers(self, connection: sa.Connection, plan_id: str) -> tuple[Person, ...]:
        approvals = sa.and_(events.c.plan_id == plan_id, events.c.happening == Happening.APPROVED)
        query = sa.select(events.c.person).where(approvals).order_by(events.c.id)
        return tuple(load(PERSON, text) for text in connection.scalars(query))

    def keep_offers(self, requests: Iterable[Request]) -> list[str]:
        """An id for each, for its button. The same request always gets the same id."""
        texts = [dump(REQUEST, request) for request in requests]
        ids = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        if ids:
            with self.database.writing() as connection:
                rows = [{"id": each, "request": text} for each, text in zip(ids, texts, strict=True)]
                connection.execute(self.database.insert_new(offers), rows)
        return ids

    def offer(self, offer_id: str) -> Request | None:
        with self.database.reading() as connection:
            text = connection.scalar(sa.select(offers.c.request).where(offers.c.id == offer_id))
        return load(REQUEST, text) if text else None

    def count_command(self, command_id: str, person_id: str) -> int | None:
        """How many commands this person sent in the last minute, this one too. None for a redelivery."""
        now = self.clock()
        with self.database.writing() as connection:
            row = {"id": command_id, "person_id": person_id, "at": now}
            if not connection.scalar(self.database.insert_new(commands).values(row).returning(commands.c.id)):
                return None
            # Slack may redeliver an event for a day.
            connection.execute(commands.delete().where(commands.c.at < now - timedelta(days=2)))
            recent = sa.and_(commands.c.person_id == person_id, commands.c.at > now - timedelta(minutes=1))
            return connection.execute(sa.select(sa.func.count()).where(recent)).scalar_one()


def event_of(row: Any) -> Event:
    person = load(PERSON, row.person) if row.person else None
    return Event(row.id, row.at, Happening(row.happening), row.plan_id, person, row.detail)
