"""Links between DAGs. An operator's target shows only on a task that has run, or in its extra link."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from bot.airflow.errors import NotFound
from bot.airflow.http import endpoints
from bot.airflow.http.client import Client, Json
from bot.airflow.lists.common import Lists, Query
from bot.airflow.runs import Runs
from bot.model.dag import Link, LinkKind, Task

_OPERATORS = {
    "TriggerDagRun": LinkKind.TRIGGER,
    "ExternalTaskMarker": LinkKind.MARKER,
    "ExternalTaskSensor": LinkKind.SENSOR,
}
_RENDERED_RUNS = 30  # Airflow keeps the rendered fields of no more, by default
_DAG_ID = re.compile(r"[\w.-]+")
_DAG_IN_URL = re.compile(r"(?:/dags/|[?&]dag_id=)([\w.-]+)(?:[/?&]|$)")


class _Seen(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    operator: str
    target: str | None


def _kind(operator: str) -> LinkKind | None:
    return next((kind for name, kind in _OPERATORS.items() if name in operator), None)


def _seen(row: Json, field: str) -> _Seen:
    target = (row.get("rendered_fields") or {}).get(field)
    known = target if isinstance(target, str) and _DAG_ID.fullmatch(target) else None
    return _Seen(row["dag_id"], row["dag_run_id"], row["task_id"], row.get("operator") or "", known)


class Links:
    def __init__(self, client: Client, lists: Lists, runs: Runs) -> None:
        self._client = client
        self._lists = lists
        self._runs = runs

    def of_assets(self, dag_ids: Collection[str]) -> list[Link]:
        wanted = set(dag_ids)
        links = (
            Link(producer["dag_id"], consumer["dag_id"], LinkKind.ASSET, producer["task_id"])
            for asset in (self._lists.assets_of(sorted(wanted)) if wanted else ())
            for producer in asset.get("producing_tasks") or ()
            if producer["dag_id"] in wanted
            for consumer in asset.get("scheduled_dags") or asset.get("consuming_dags") or ()
        )
        return list(dict.fromkeys(links))

    def of_operators(self, dag_id: str, tasks: Sequence[Task]) -> list[Link]:
        links: list[Link] = []
        for kind, field in ((LinkKind.TRIGGER, "trigger_dag_id"), (LinkKind.MARKER, "external_dag_id")):
            task_ids = [task.task_id for task in tasks if _kind(task.operator) is kind]
            links += (
                Link(dag_id, target, kind, task) for task, target in self._targets(dag_id, task_ids, field)
            )
        return list(dict.fromkeys(links))

    def sensors(self) -> list[Link]:
        """From the newest run of each DAG, which also shows the subclasses that a filter would miss."""
        histories = self._runs.histories([row["dag_id"] for row in self._lists.dags()], 1)
        newest = {dag_id: history.runs[0].run_id for dag_id, history in histories.items() if history.runs}
        query = Query(sorted(newest), sorted(set(newest.values())))
        links, silent = [], defaultdict(list)
        for seen in self._lists.instances(query, lambda row: _seen(row, "external_dag_id")):
            kind = _kind(seen.operator)
            if seen.run_id != newest[seen.dag_id] or kind is LinkKind.MARKER:
                continue
            if seen.target:
                links.append(Link(seen.target, seen.dag_id, LinkKind.SENSOR, seen.task_id))
            elif kind is LinkKind.SENSOR:
                silent[seen.dag_id].append(seen.task_id)
        for dag_id, task_ids in silent.items():
            for task_id, source in self._targets(dag_id, task_ids, "external_dag_id"):
                links.append(Link(source, dag_id, LinkKind.SENSOR, task_id))
        return list(dict.fromkeys(links))

    def _targets(self, dag_id: str, task_ids: Collection[str], field: str) -> Iterator[tuple[str, str]]:
        """Each task with the DAGs that it named when it last ran, or else the one in its link."""
        if not task_ids:
            return
        runs = self._lists.run_page({"dag_ids": [dag_id]}, f"-{self._lists.AGE}", _RENDERED_RUNS).rows
        age = {row["dag_run_id"]: place for place, row in enumerate(runs)}
        rows = self._lists.instances(
            Query([dag_id], list(age), sorted(task_ids)), lambda row: _seen(row, field)
        )
        for task_id in sorted({seen.task_id for seen in rows}):
            own = [seen for seen in rows if seen.task_id == task_id]
            last = min(own, key=lambda seen: (seen.target is None, age[seen.run_id]))
            targets = {seen.target for seen in own if seen.target and seen.run_id == last.run_id}
            yield from ((task_id, target) for target in sorted(targets or self._linked(last)))

    def _linked(self, seen: _Seen) -> set[str]:
        try:
            answer = self._client.call(endpoints.LINKS.at(seen.dag_id, seen.run_id, seen.task_id))
        except NotFound:
            return set()
        urls = answer.get("extra_links", answer)
        named = (
            _DAG_IN_URL.search(unquote(urls.get(name) or "")) for name in ("External DAG", "Triggered DAG")
        )
        return {match[1] for match in named if match}
