"""What Slack has yet to be shown: stale cards, and thread replies that are due."""

import sqlalchemy as sa

from bot.model.case import Event
from bot.store.cases import event_of
from bot.store.database import Database
from bot.store.tables import events, plans


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stale_cards(self) -> list[str]:
        """Plan ids, oldest first. A new plan is stale until its card has been posted."""
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(plans.c.id).where(plans.c.is_stale).order_by("asked")))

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
