"""Every REST endpoint that the bot calls, with the permission that it needs."""

from dataclasses import dataclass, replace
from urllib.parse import quote

from bot.airflow.errors import NotFound


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    needs: str  # in the words of Airflow's role editor
    writes: bool = False
    takes_conf: bool = False  # so its errors may quote a conf value

    def at(self, *parts: str | int) -> "Endpoint":
        for part in map(str, parts):
            if not fits_a_path(part):
                raise NotFound(f"Airflow's API cannot address \"{part[:250]}\". Use Airflow's UI for it.")
        return replace(self, path=self.path.format(*(quote(str(part), safe="") for part in parts)))


def fits_a_path(name: str) -> bool:
    """Airflow decodes %2F before it routes, and reads ~ as "all", so these would reach something else."""
    return "/" not in name and name not in {"", ".", "..", "~"}


_READ_DAGS = "can read on DAGs"
_READ_RUNS = "can read on DAG Runs"
_EDIT_RUNS = "can edit on DAG Runs"
_READ_TASKS = "can read on Task Instances"
_EDIT_TASKS = "can edit on Task Instances"
_ON_BACKFILLS = " on DAG Runs (in Airflow 3.0, on Backfills)"
_CREATE_BACKFILLS = "can create" + _ON_BACKFILLS

_RUN = "/dags/{}/dagRuns/{}"
_TASK = _RUN + "/taskInstances/{}"

VERSION = Endpoint("GET", "/version", _READ_DAGS)
DAGS = Endpoint("GET", "/dags", _READ_DAGS)
DAG = Endpoint("GET", "/dags/{}", _READ_DAGS)
DETAILS = Endpoint("GET", "/dags/{}/details", _READ_DAGS)
TASKS = Endpoint("GET", "/dags/{}/tasks", _READ_TASKS)
PAUSE = Endpoint("PATCH", "/dags/{}", "can edit on DAGs", writes=True)

RUN = Endpoint("GET", _RUN, _READ_RUNS)
RUNS = Endpoint("POST", "/dags/~/dagRuns/list", _READ_RUNS)
CREATE_RUN = Endpoint("POST", "/dags/{}/dagRuns", "can create on DAG Runs", writes=True, takes_conf=True)
EDIT_RUN = Endpoint("PATCH", _RUN, _EDIT_RUNS, writes=True)
NOTE_RUN = Endpoint("PATCH", _RUN + "/setNote", _EDIT_RUNS, writes=True)

INSTANCES = Endpoint("POST", "/dags/~/dagRuns/~/taskInstances/list", _READ_TASKS)
INSTANCES_OF_DAG = Endpoint("GET", "/dags/{}/dagRuns/~/taskInstances", _READ_TASKS)
INSTANCES_OF_ALL = Endpoint("GET", "/dags/~/dagRuns/~/taskInstances", _READ_TASKS)
TRIES = Endpoint("GET", _TASK + "/tries", _READ_TASKS)
TRIES_OF_INDEX = Endpoint("GET", _TASK + "/{}/tries", _READ_TASKS)
INDEXES = Endpoint("GET", _TASK + "/listMapped", _READ_TASKS)
LINKS = Endpoint("GET", _TASK + "/links", _READ_TASKS)
LOG = Endpoint("GET", _TASK + "/logs/{}", "can read on Task Logs")
TRY_CLEAR = Endpoint("POST", "/dags/{}/clearTaskInstances", _EDIT_TASKS)
CLEAR = replace(TRY_CLEAR, writes=True)
MARK = Endpoint("PATCH", _TASK, _EDIT_TASKS, writes=True)
MARK_INDEX = Endpoint("PATCH", _TASK + "/{}", _EDIT_TASKS, writes=True)
MARK_MANY = Endpoint("PATCH", "/dags/{}/dagRuns/~/taskInstances", _EDIT_TASKS, writes=True)
NOTE_TASK = Endpoint("PATCH", _TASK + "/setNote", _EDIT_TASKS, writes=True)
NOTE_INDEX = Endpoint("PATCH", _TASK + "/{}/setNote", _EDIT_TASKS, writes=True)

BACKFILLS = Endpoint("GET", "/backfills", "can read" + _ON_BACKFILLS)
TRY_BACKFILL = Endpoint("POST", "/backfills/dry_run", _CREATE_BACKFILLS, takes_conf=True)
CREATE_BACKFILL = Endpoint("POST", "/backfills", _CREATE_BACKFILLS, writes=True, takes_conf=True)
HOLD_BACKFILL = Endpoint("PUT", "/backfills/{}/{}", "can edit" + _ON_BACKFILLS, writes=True)

POOLS = Endpoint("GET", "/pools", "can read on Pools")
ASSETS = Endpoint("GET", "/assets", "can read on Assets")
DATASETS = Endpoint("GET", "/datasets", "can read on Datasets")
