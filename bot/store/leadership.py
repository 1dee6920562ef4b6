"""Which process runs the loop and the card updater."""

import secrets
from time import monotonic

import sqlalchemy as sa
import structlog
from filelock import FileLock, Timeout

from bot.store.database import Database
from bot.store.tables import control

LEADER_LOCK = 0x72657202
SILENCE = 8  # seconds after which PostgreSQL drops a leader's connection, and with it the lock

log = structlog.get_logger()


class AlreadyRunning(Exception):
    pass


class Leadership:
    """On SQLite, a file lock taken at once. On PostgreSQL, an advisory lock that `beat` takes and keeps."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.token = secrets.token_hex(8)  # fences this process's writes once another has taken over
        self._holder: sa.Connection | None = None
        self.term = 0  # how often this process has taken the lead
        self._until = 0.0
        self._file = FileLock(f"{database.file}.lock", thread_local=False) if database.file else None
        if self._file:
            try:
                self._file.acquire(blocking=False)
            except Timeout:
                raise AlreadyRunning(
                    f"Another rerun-bot is using {database.file}. Stop it, or use PostgreSQL for replicas."
                ) from None

    @property
    def is_alone(self) -> bool:
        """Whether every earlier leader is certainly dead, and not merely frozen."""
        return self._file is not None

    @property
    def leads(self) -> bool:
        return monotonic() < self._until

    def beat(self) -> None:
        """Call every second, from one thread."""
        began = monotonic()
        try:
            if self._file and not self._until:
                self._sign()
                self._until = float("inf")
            elif not self._file and self._holds_lock():
                self._until = began + SILENCE
        except sa.exc.SQLAlchemyError as error:
            log.warning("no database connection for the lead", cause=type(error).__name__)
            self._let_go()

    def resign(self) -> None:
        self._let_go()
        if self._file:
            self._file.release()

    def _holds_lock(self) -> bool:
        if self._holder is not None:
            self._holder.execute(sa.select(1))
            return True
        self._holder = self._database.reading()
        if not self._holder.scalar(sa.select(sa.func.pg_try_advisory_lock(LEADER_LOCK))):
            self._holder.close()
            self._holder = None
            return False
        self._holder.execute(sa.text(f"SET idle_session_timeout = '{SILENCE}s'"))
        self._sign()
        log.info("took the lead")
        return True

    def _sign(self) -> None:
        with self._database.writing() as connection:
            connection.execute(control.update().values(leader=self.token))
        self.term += 1

    def _let_go(self) -> None:
        self._until = 0.0
        if self._holder is not None:
            self._holder.invalidate()  # the pool would keep the session, and the lock with it
            self._holder.close()
            self._holder = None
