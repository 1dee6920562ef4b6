"""A running sandbox Airflow, as its administrator reaches it: by REST, SQL, the CLI and the DAG folder."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import psycopg
import urllib3
from psycopg.rows import DictRow, dict_row

from bot.sandbox.airflow.process import SandboxError, run, wait_for
from bot.sandbox.airflow.releases import numbers

ADMIN, BOT, VIEWER = "admin", "rerun-bot", "viewer"
PASSWORD_VARIABLE = "AIRFLOW_PASSWORD"
DESCRIPTION_FILE = "server.json"
INSIDE = Path(__file__).parent.with_name("dags")  # the files that run inside Airflow

# Unlike the standard library's client, it ignores the user's proxy variables.
_http = urllib3.PoolManager(retries=False, timeout=120, maxsize=8)


class RestError(SandboxError):
    def __init__(self, request: str, status: int, body: str) -> None:
        super().__init__(f"{request} answered {status}: {body}")
        self.status = status


@dataclass(frozen=True)
class AirflowServer:
    version: str
    url: str
    home: Path
    programs: Path
    database: str
    passwords: dict[str, str]

    @classmethod
    def running_in(cls, home: Path) -> Self:
        """The server that another process started there."""
        values = json.loads((home / DESCRIPTION_FILE).read_text())
        return cls(**values | {"home": home, "programs": Path(values["programs"])})

    def describe(self) -> None:
        write_whole(self.home / DESCRIPTION_FILE, json.dumps(asdict(self), default=str, indent=2))

    @property
    def major(self) -> int:
        return numbers(self.version)[0]

    def is_at_least(self, version: str) -> bool:
        return numbers(self.version) >= numbers(version)

    @property
    def dags_folder(self) -> Path:
        return self.home / "dags"

    @property
    def modules_folder(self) -> Path:
        """DAG files can import what is here."""
        return self.home / "config"

    @property
    def environment(self) -> dict[str, str]:
        """Built from nothing, so that the user's own Airflow settings and proxies stay out."""
        return {
            "AIRFLOW_HOME": str(self.home),
            "HOME": str(self.home),
            "PATH": f"{self.programs}{os.pathsep}{os.defpath}",
            "PYTHONPATH": str(self.modules_folder),
            "PYTHONUTF8": "1",
            "PYTHONWARNINGS": "ignore",
            "NO_PROXY": "*",
            "TZ": "UTC",
        }

    def entry(self, password_env: str = PASSWORD_VARIABLE) -> dict[str, Any]:
        """This server under `airflow:` in the bot's config. That variable must hold `passwords[BOT]`."""
        return {"url": self.url, "auth": {"type": "password", "username": BOT, "password_env": password_env}}

    def rest(self, method: str, path: str, body: Any = None, *, user: str = ADMIN) -> Any:
        """`path` follows /api/v1 or /api/v2."""
        headers = {"Accept": "application/json", "Authorization": self._authorization(user)}
        return self._request(method, f"/api/v{self.major - 1}{path}", body, headers)

    def connect(self) -> psycopg.Connection[DictRow]:
        return psycopg.connect(self.database, row_factory=dict_row)

    def sql(self, query: str, values: Sequence[Any] | Mapping[str, Any] | None = None) -> list[DictRow]:
        with self.connect() as connection:
            cursor = connection.execute(query, values)
            return cursor.fetchall() if cursor.description else []

    def cli(self, *arguments: str) -> str:
        return run(
            f"airflow {' '.join(arguments)}", [self.programs / "airflow", *arguments], self.environment
        )

    def deploy(self, files: Mapping[str, str], dag_ids: Collection[str]) -> None:
        """Writes DAG files, given by name, and returns once Airflow has parsed those DAGs from them."""
        before = self._parsed(dag_ids)
        self.sql(
            "DELETE FROM import_error WHERE regexp_replace(filename, '.*/', '') = ANY(%s)", [list(files)]
        )
        for name, source in files.items():
            write_whole(self.dags_folder / name, source)

        def is_parsed() -> bool:
            for error in self.sql("SELECT filename, stacktrace FROM import_error"):
                if Path(error["filename"]).name in files:
                    raise SandboxError(f"Airflow cannot import {error['filename']}:\n{error['stacktrace']}")
            now = self._parsed(dag_ids)
            if all(dag_id in now and now[dag_id] != before.get(dag_id) for dag_id in dag_ids):
                return True
            # Airflow overlooks a change made before it has noted the end of the previous parse.
            for name in files:
                (self.dags_folder / name).touch()
            return False

        wait_for(f"Airflow to parse {', '.join(files)}", is_parsed, seconds=300)

    def set_paused(self, dag_ids: Collection[str], paused: bool) -> None:
        self.sql("UPDATE dag SET is_paused = %s WHERE dag_id = ANY(%s)", [paused, list(dag_ids)])

    def _parsed(self, dag_ids: Collection[str]) -> dict[str, datetime]:
        rows = self.sql(
            """SELECT dag_id, last_parsed_time FROM dag JOIN serialized_dag USING (dag_id)
               WHERE dag_id = ANY(%s)""",
            [list(dag_ids)],
        )
        return {row["dag_id"]: row["last_parsed_time"] for row in rows}

    @cached_property
    def _tokens(self) -> dict[str, str]:
        return {}

    def _authorization(self, user: str) -> str:
        password = self.passwords[user]
        if self.major == 2:
            return urllib3.make_headers(basic_auth=f"{user}:{password}")["authorization"]
        if user not in self._tokens:
            login = {"username": user, "password": password}
            self._tokens[user] = self._request("POST", "/auth/token", login, {})["access_token"]
        return f"Bearer {self._tokens[user]}"

    def _request(self, method: str, path: str, body: Any, headers: dict[str, str]) -> Any:
        # A kept connection may be closed by the server just as it is used again.
        reply = _http.request(method, self.url + path, json=body, headers=headers | {"Connection": "close"})
        if reply.status >= 400:
            raise RestError(f"{method} {path}", reply.status, reply.data.decode(errors="replace"))
        return reply.json() if reply.data else None


def write_whole(file: Path, text: str) -> None:
    """Another process sees the old text or the new, never half."""
    draft = file.with_name(f"{file.name}.{os.getpid()}.draft")
    draft.write_text(text)
    draft.replace(file)
