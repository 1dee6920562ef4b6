"""Reading a database from outside the running bot: its format, and its whole audit trail."""

from collections.abc import Iterator
from datetime import datetime
from enum import Enum, auto

import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from bot.model.case import Event, PlanState
from bot.store.cases import event_of
from bot.store.database import Database, migrations
from bot.store.tables import events, metadata, plans

_EVENTS_A_READ = 1_000


class Format(Enum):
    EMPTY = auto()
    OLDER = auto()
    CURRENT = auto()
    UNKNOWN = auto()  # a newer bot's, or another program's


def format_of(database: Database) -> Format:
    """Changes nothing: the database's own engine would create a missing file and set its journal mode."""
    if database.file and not database.file.exists():
        return Format.EMPTY
    engine = (
        sa.create_engine(database.engine.url, poolclass=sa.NullPool) if database.file else database.engine
    )
    with engine.connect() as connection:
        revisions = MigrationContext.configure(connection).get_current_heads()
        if not revisions:
            is_clear = metadata.tables.keys().isdisjoint(sa.inspect(connection).get_table_names())
            return Format.EMPTY if is_clear else Format.UNKNOWN
        scripts = ScriptDirectory.from_config(migrations(connection))
    if revisions == (scripts.get_current_head(),):
        return Format.CURRENT
    return (
        Format.OLDER
        if {each.revision for each in scripts.walk_revisions()} >= {*revisions}
        else Format.UNKNOWN
    )


def trail(database: Database, since: datetime | None) -> Iterator[Event]:
    """Oldest first, without dry runs and empty plans. A slow reader holds no transaction open."""
    is_real = sa.or_(events.c.plan_id.is_(None), plans.c.state != PlanState.SHOWN)
    query = sa.select(events).outerjoin(plans).where(is_real).order_by(events.c.id).limit(_EVENTS_A_READ)
    if since is not None:
        query = query.where(events.c.at >= since)
    last = 0
    while True:
        with database.reading() as connection:
            rows = connection.execute(query.where(events.c.id > last)).all()
        if not rows:
            return
        yield from map(event_of, rows)
        last = rows[-1].id
