"""Opening the database, and bringing it to today's format."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import RLock
from typing import Any

import sqlalchemy as sa
import stamina
from alembic import command
from alembic.config import Config
from sqlalchemy.dialects import postgresql, sqlite

MIGRATION_LOCK = 0x72657201


class Database:
    def __init__(self, url: str) -> None:
        address = sa.make_url(url)
        self.file = Path(address.database or "") if address.get_backend_name() == "sqlite" else None
        # SQLite makes a second writer sleep and poll; a lock hands over at once.
        self._one_writer: AbstractContextManager[Any] = RLock() if self.file else nullcontext()
        self.engine = sa.create_engine(
            address if self.file else address.set(drivername="postgresql+psycopg"),
            connect_args={"timeout": 30} if self.file else {"connect_timeout": 5},
            pool_pre_ping=not self.file,
            pool_size=10,
            hide_parameters=True,  # plans hold conf values
        )
        sa.event.listen(self.engine, "connect", _prepare_sqlite if self.file else _prepare_postgres)

    def migrate(self) -> None:
        with self.writing() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would commit each CREATE alone
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            command.upgrade(migrations(connection), "head")

    def reading(self) -> sa.Connection:
        return self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._one_writer, self.engine.begin() as connection:
            yield connection

    def insert_new(self, table: sa.Table) -> sa.Insert:
        """An INSERT that passes over rows whose key is taken."""
        return (sqlite.insert if self.file else postgresql.insert)(table).on_conflict_do_nothing()


def migrations(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "bot.store:migrations")
    return config


def _prepare_postgres(connection: Any, _: Any) -> None:
    # A replica that freezes inside a transaction must not keep its row locks from the others.
    # As a start-up option, PgBouncer would refuse this, and it would displace the URL's own options.
    connection.execute("SET idle_in_transaction_session_timeout = '8s'")
    connection.commit()


# Of two processes that switch a new file to WAL, SQLite turns one away without waiting.
@stamina.retry(on=sqlite3.OperationalError, attempts=5, wait_initial=0.05, wait_jitter=0.05)
def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")  # `sending` must outlive a power cut
