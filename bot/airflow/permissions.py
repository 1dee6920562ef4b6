"""The permissions that the bot lacks, found by requests that Airflow authorises but cannot carry out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.airflow.errors import NotFound
from bot.airflow.http import endpoints
from bot.airflow.http.client import Client, Json
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.http.faults import Forbidden, Rejected

# Only the scheduler may use this prefix, and it goes on with a date: such a run cannot exist or be made.
NO_RUN = "scheduled__rerun-bot-permission-check"


@dataclass(frozen=True)
class Probe:
    endpoint: Endpoint
    body: Json | None = None
    query: Json = field(default_factory=dict)


def common_probes(dag_id: str) -> list[Probe]:
    return [
        Probe(endpoints.PAUSE.at(dag_id), {}, {"update_mask": "no_such_field"}),
        Probe(endpoints.RUN.at(dag_id, NO_RUN)),
        Probe(endpoints.CREATE_RUN.at(dag_id), {"dag_run_id": NO_RUN, "no_such_field": True}),
        Probe(endpoints.EDIT_RUN.at(dag_id, NO_RUN), {"state": "queued"}),
        Probe(endpoints.TASKS.at(dag_id)),
        Probe(endpoints.TRY_CLEAR.at(dag_id), {"dry_run": True, "dag_run_id": NO_RUN}),
        Probe(endpoints.LOG.at(dag_id, NO_RUN, "task", 1)),
        Probe(endpoints.POOLS, query={"limit": 1}),
    ]


def missing(client: Client, probes_by_dag: Sequence[Sequence[Probe]]) -> list[str]:
    """A role may cover only some DAGs, so a permission is missing only if it is for each that is tried."""
    return [
        same[0].endpoint.needs
        for same in zip(*probes_by_dag, strict=True)
        if all(_is_forbidden(client, probe) for probe in same)
    ]


def _is_forbidden(client: Client, probe: Probe) -> bool:
    try:
        client.call(probe.endpoint, probe.body, probe.query)
    except Forbidden:
        return True
    except (NotFound, Rejected):
        pass
    return False
