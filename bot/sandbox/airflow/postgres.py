"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import psycopg
from psycopg import sql

from bot.sandbox.airflow.cache import Progress, cached, install_from_conda_forge, silent
from bot.sandbox.airflow.process import HOST, Command, Process, free_port, run, wait_for

VERSION = "16"
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "max_connections": "300",
    "timezone": "UTC",
    "jit": "off",
    # The data dies with the sandbox, so it need not survive a power cut.
    "fsync": "off",
    "full_page_writes": "off",
}


class LocalPostgres:
    """Entering makes and starts a server, and leaving deletes it. `stop` and `start` keep data and port."""

    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress
        self._password = secrets.token_hex(12)
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        self._process: Process | None = None
        self.port = free_port()

    def __enter__(self) -> Self:
        self._programs = cached(f"postgresql-{VERSION}", self._install)
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rerun-bot-pg-")))
            stack.callback(self.stop)
            self._make_cluster()
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self) -> None:
        options = [f"--{name}={value}" for name, value in SETTINGS.items()]
        options += ["-D", str(self._folder / "data"), f"--port={self.port}"]
        command: Command = [self._program("postgres"), *options]
        self._process = Process("PostgreSQL", command, self._folder / "log", {}, self._user)
        wait_for("PostgreSQL", self._answers)

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def create_database(self, dump: Path | None = None) -> str:
        """Returns the URL of a new database: empty, or restored from a dump."""
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        if dump:
            self._client("pg_restore", name, "--single-transaction", dump)
        return self._url(name)

    def dump(self, url: str, file: Path) -> None:
        self._client("pg_dump", url.rpartition("/")[2], "--format=custom", "--file", file)

    def _install(self, folder: Path) -> None:
        self._progress(f"Installing PostgreSQL {VERSION} into {folder}")
        install_from_conda_forge(f"postgresql {VERSION}.*", folder)

    def _make_cluster(self) -> None:
        data, password = self._folder / "data", self._folder / "password"
        data.mkdir()
        password.touch(0o600)
        password.write_text(self._password)
        if self._user:
            # That user cannot enter root's home, where the cache usually is. Linking again takes a second.
            install_from_conda_forge(self._programs, self._folder / "programs")
            self._programs = self._folder / "programs"
            self._folder.chmod(0o711)
            shutil.chown(data, self._user)
            shutil.chown(password, self._user)
        options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "-N"]
        run("initdb", [self._program("initdb"), *options, "--pwfile", password, data], {}, self._user)

    def _client(self, program: str, database: str, *arguments: str | Path) -> None:
        login = {"PGHOST": HOST, "PGPORT": str(self.port), "PGUSER": "postgres", "PGPASSWORD": self._password}
        run(program, [self._program(program), "--dbname", database, *arguments], login)

    def _program(self, name: str) -> Path:
        return self._programs / "bin" / name

    def _url(self, database: str) -> str:
        return f"postgresql://postgres:{self._password}@{HOST}:{self.port}/{database}"

    def _answers(self) -> bool:
        assert self._process
        self._process.check_alive()
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True
