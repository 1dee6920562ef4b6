"""Starts and stops a real Airflow."""

import secrets
import shutil
import signal
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import urllib3

from bot.sandbox.airflow.accounts import create_accounts, new_passwords
from bot.sandbox.airflow.cache import Progress, cached, silent
from bot.sandbox.airflow.postgres import LocalPostgres
from bot.sandbox.airflow.process import HOST, Process, SandboxError, free_port, wait_for
from bot.sandbox.airflow.releases import install, release_named
from bot.sandbox.airflow.server import DESCRIPTION_FILE, INSIDE, AirflowServer
from bot.sandbox.airflow.settings import services, write_settings


class LocalAirflow:
    """`with LocalAirflow("3.3", home) as server:` gives an Airflow with no DAGs, in a new or empty folder."""

    def __init__(self, version: str, home: Path, progress: Progress = silent) -> None:
        self._release = release_named(version)
        self._home = home.resolve()
        self._progress = progress
        self._processes: list[Process] = []

    def __enter__(self) -> AirflowServer:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(self._home.iterdir()):
            raise SandboxError(f"{self._home} is not empty. Give the sandbox a folder of its own.")
        with ExitStack() as stack:
            _unwind_on_sigterm(stack)
            server = self._prepare(stack.enter_context(LocalPostgres(self._progress)))
            stack.callback(self._stop)
            self._progress(f"Starting Airflow {server.version}")
            for name, command in services(server).items():
                log = self._home / f"{name}.log"
                self._processes.append(Process(f"Airflow's {name}", command, log, server.environment))
            wait_for("Airflow to start", lambda: self._is_ready(server), seconds=600)
            server.describe()
            self._cleanup = stack.pop_all()
        return server

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _prepare(self, postgres: LocalPostgres) -> AirflowServer:
        programs = install(self._release, self._progress)
        url, secret = f"http://{HOST}:{free_port()}", secrets.token_hex(32)
        server = AirflowServer(self._release.version, url, self._home, programs, "", new_passwords())
        server.dags_folder.mkdir()
        shutil.copytree(INSIDE / "modules", server.modules_folder, ignore=shutil.ignore_patterns("__*"))

        def migrate(folder: Path) -> None:
            self._progress("Creating Airflow's tables (only the first time)")
            blank = replace(server, database=postgres.create_database())
            write_settings(blank, secret)
            blank.cli("db", "upgrade" if blank.major == 2 else "migrate")
            if blank.major == 2:
                blank.cli("sync-perm")
            postgres.dump(blank.database, folder / "dump")

        tables = cached(f"airflow-{server.version}-tables", migrate)
        server = replace(server, database=postgres.create_database(tables / "dump"))
        write_settings(server, secret)
        create_accounts(server)
        return server

    def _is_ready(self, server: AirflowServer) -> bool:
        for process in self._processes:
            process.check_alive()
        try:
            health = server.rest("GET", "/health" if server.major == 2 else "/monitor/health")
        except urllib3.exceptions.HTTPError:
            return False
        return bool(health["scheduler"]["status"] == "healthy")

    def _stop(self) -> None:
        (self._home / DESCRIPTION_FILE).unlink(missing_ok=True)
        for process in self._processes:
            process.ask_to_stop()
        while self._processes:
            self._processes.pop().stop()


def _unwind_on_sigterm(stack: ExitStack) -> None:
    """SIGTERM would end Python inside the `with` block, and leave the database's files behind."""
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
