"""What Slack has yet to be shown: stale cards, and thread replies that are due."""

from datetime import datetime

import sqlalchemy as sa

from bot.model.case import Event, PlanState
from bot.store.cases import event_of
from bot.store.database import Database
from bot.store.decisions import touch
from bot.store.tables import events, plans


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stale_cards(self, abandoned: datetime) -> dict[str, PlanState]:
        """By plan id, oldest first. A first card is its handler's, unless asked before `abandoned`."""
        is_ours = sa.or_(plans.c.version > 0, plans.c.asked < abandoned)
        query = sa.select(plans.c.id, plans.c.state).where(plans.c.is_stale, is_ours).order_by(plans.c.asked)
        with self._database.reading() as connection:
            return {row.id: PlanState(row.state) for row in connection.execute(query)}

    def hand_over(self, plan_id: str) -> None:
        """The plan has no card that is known to exist, so the updater must find or post one."""
        with self._database.writing() as connection:
            touch(connection, plan_id, list(PlanState), card=None)

    def adopt(self, plan_id: str, card: str | None) -> str | None:
        """Store this message as the card, unless there is one; the card either way."""
        with self._database.writing() as connection:
            change = (
                plans.update().where(plans.c.id == plan_id).values(card=sa.func.coalesce(plans.c.card, card))
            )
            stored: str | None = connection.scalar(change.returning(plans.c.card))
            return stored

    def shown(self, plan_id: str, version: int, card: str | None) -> None:
        """The message `card` now shows this version."""
        with self._database.writing() as connection:
            change = plans.update().values(card=card, is_stale=plans.c.version != version)
            connection.execute(change.where(plans.c.id == plan_id))

    def due_replies(self) -> list[tuple[Event, bool]]:
        """Oldest first, each with whether an earlier try may have been posted."""
        with self._database.reading() as connection:
            rows = connection.execute(
                events.select().where(events.c.reply.in_(["due", "tried"])).order_by("id")
            )
            return [(event_of(row), row.reply == "tried") for row in rows]

    def trying(self, event: Event) -> None:
        self._set_reply(event, "tried")

    def replied(self, event: Event) -> None:
        self._set_reply(event, None)

    def _set_reply(self, event: Event, reply: str | None) -> None:
        with self._database.writing() as connection:
            connection.execute(events.update().where(events.c.id == event.id).values(reply=reply))
