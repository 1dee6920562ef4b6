"""The `airflow` fixture's value: a real server, and the DAGs that this process has put on it."""

import secrets
from itertools import count
from pathlib import Path

import pendulum

from bot.sandbox.airflow.demo import BACKFILL_TEST_FAILURES
from bot.sandbox.airflow.ledger import give_order
from bot.sandbox.airflow.server import BOT, write_whole
from tests.support.dags import DagHandle, deploy
from tests.support.spec import DagSpec

DAGS_IN_A_FILE = 25  # each task parses its whole file, and each file costs the parser a process


class Airflow:
    def __init__(self, server):
        self.server = server
        self.url, self.major, self.version = server.url, server.major, server.version
        self.rest, self.sql, self.cli = server.rest, server.sql, server.cli
        self.password = server.passwords[BOT]
        self.password_env = f"AIRFLOW_PASSWORD_{server.version.replace('.', '_')}"
        # What a card calls that zone: only before 2.8 does Airflow report a DAG's.
        self.tokyo = "UTC+09:00" if server.is_at_least("2.8") else "Asia/Tokyo"
        self.dags = []
        self._numbers = count(1)
        self.renew_prefix()
        builder = Path(__file__).with_name("dag_from_spec.py")
        write_whole(server.modules_folder / builder.name, builder.read_text())

    def entry(self, **overrides):
        """This server under `airflow:` in the bot's config. The fixture sets the password's variable."""
        return self.server.entry(self.password_env) | overrides

    def renew_prefix(self):
        self.prefix = f"t{secrets.token_hex(4)}_"

    def unique(self, name):
        """A name for a DAG, tag, owner or asset that no other test uses."""
        return self.prefix + name

    def spec(self, *parts, name=None, dag_id=None, **options):
        """See DagSpec for the options. The id is `unique(name)`, unless `dag_id` gives it whole."""
        return DagSpec(
            dag_id or self.unique(name or f"dag{next(self._numbers):03}"), parts or ("a",), **options
        )

    def add_dag(self, *parts, **options):
        return self.add_dags(self.spec(*parts, **options))[0]

    def add_dags(self, *specs):
        added = []
        for first in range(0, len(specs), DAGS_IN_A_FILE):
            batch, handles = specs[first : first + DAGS_IN_A_FILE], []
            file = f"{self.prefix}{next(self._numbers)}.py"
            handles += [DagHandle(self.server, spec, file, handles) for spec in batch]
            self.dags += handles
            deploy(self.server, file, batch)
            added += handles
        return added

    def add_backfill_test(self, *, history=True, **options):
        """The README's story under a unique id."""
        tomorrow = pendulum.tomorrow("Asia/Tokyo")
        options = {"name": "backfill_test", "zone": "Asia/Tokyo", "start": tomorrow, "end": None} | options
        dag = self.add_dag("get_logical_date >> echo_hello, echo_world", **options)
        if history:
            dag.seed(
                "2024-05-31..2024-06-03", lambda date: {BACKFILL_TEST_FAILURES[str(date.date())]: "failed"}
            )
        return dag

    def add_pool(self, slots):
        name = self.unique(f"pool{next(self._numbers)}")
        self.rest("POST", "/pools", {"name": name, "slots": slots})
        return name

    def remove_dags(self, keep=0):
        """Their rows stay: deleting those under a working scheduler could stop it."""
        self.dags, gone = self.dags[:keep], self.dags[keep:]
        if not gone:
            return
        ids = [dag.id for dag in gone]
        self.server.set_paused(ids, True)
        for dag in gone:
            give_order(self.server, dag.id, {}, {"block": False, "sleep": 0})
            (self.server.dags_folder / dag.file).unlink(missing_ok=True)
        # A task ends itself on finding this, and so frees its worker.
        self.sql(
            "UPDATE task_instance SET state = 'failed' WHERE dag_id = ANY(%s) AND state = 'running'", [ids]
        )
