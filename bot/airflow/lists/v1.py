"""Lists on Airflow 2, whose older versions ignore paging and lack filters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, TypeVar

from bot.airflow import decode
from bot.airflow.http import endpoints
from bot.airflow.http.client import Json
from bot.airflow.lists.common import Bounds, Lists, Query, between, in_queries, instance_key
from bot.airflow.lists.paging import ROWS, Page, chunks, read_all, refuse_past
from bot.model.dag import Run

T = TypeVar("T")

_RUNS_A_WINDOW = 50
_SAMPLE = 10
_ASSETS_A_PAGE = 100


class ListsV1(Lists):
    DATE = AGE = "execution_date"
    NO_STATE = "none"
    LEAST_PAGE = 1
    WITH_STALE_DAGS: ClassVar[Json] = {"only_active": "false"}

    def undated_runs(
        self,
        filters: Json,
        bounds: Bounds,
        *,
        newest_first: bool = False,
        enough: int | None = None,
        most: int | None = None,
    ) -> list[Run]:
        return []

    def assets_of(self, dag_ids: Sequence[str]) -> list[Json]:
        if not self._features.filters_assets:
            return self.collection(endpoints.DATASETS, "datasets", "id")
        return [row for some in in_queries(dag_ids) for row in self._filtered_assets(some)]

    def _filtered_assets(self, dag_ids: str) -> list[Json]:
        # The total ignores the filter, so only a short page shows the end.
        found: list[Json] = []
        while True:
            query = {"dag_ids": dag_ids, "limit": _ASSETS_A_PAGE, "offset": len(found)}
            rows = self._client.call(endpoints.DATASETS, query=query)["datasets"]
            found += rows
            if len(rows) < _ASSETS_A_PAGE:
                return found

    def has_one_each(self, query: Query, tasks: int) -> bool:
        # No filter or order finds mapped rows, so the runs at both ends are read and the rest are counted.
        run_ids = list(query.run_ids or ())
        sample = run_ids
        if len(run_ids) > _SAMPLE:
            if not self._features.pages_task_lists:
                return False
            if self.count(query) != len(run_ids) * tasks:
                return False
            sample = run_ids[: _SAMPLE // 2] + run_ids[-_SAMPLE // 2 :]
        rows = self.instances(replace(query, run_ids=sample), decode.task_instance)
        return len(rows) == len(sample) * tasks and all(row.map_index < 0 for row in rows)

    def _windows(self, query: Query, convert: Callable[[Json], T], most: int | None) -> Iterator[list[T]]:
        if self._features.pages_task_lists:
            yield from super()._windows(query, convert, most)
            return
        # The batch list answers with every match at once, so only a small window may be asked for.
        sent = query if self._features.filters_task_lists else replace(query, run_ids=None, task_ids=None)
        for part, dates in self._small_parts(query, most):
            rows = self._whole(
                replace(sent, dag_ids=part.dag_ids, run_ids=sent.run_ids and part.run_ids), dates
            )
            run_ids, task_ids = set(part.run_ids or ()), set(part.task_ids or ())
            yield [
                convert(row)
                for row in rows
                if (not run_ids or row["dag_run_id"] in run_ids)
                and (not task_ids or row["task_id"] in task_ids)
            ]

    def _whole(self, query: Query, dates: Bounds) -> list[Json]:
        page_at = lambda _: self._instance_page(query, ROWS, **between(self.DATE, dates))  # noqa: E731
        return read_all(self._client.name, page_at, instance_key, dict)

    def _small_parts(self, query: Query, most: int | None) -> Iterator[tuple[Query, Bounds]]:
        if query.run_ids is None:
            count = self._at_most(query)
            if query.task_ids is None and len(query.dag_ids or ()) <= 1:
                refuse_past(most, count)
            if count <= ROWS:
                yield query, (None, None)
                return
        elif self._features.filters_task_lists:
            yield from ((part, (None, None)) for part in query.by_runs(_RUNS_A_WINDOW))
            return
        wanted = set(query.run_ids or ())
        for dag_id in query.dag_ids or [row["dag_id"] for row in self.dags(self.WITH_STALE_DAGS)]:
            runs = sorted(self.runs({"dag_ids": [dag_id]}), key=lambda run: run.date)
            for stretch in chunks(runs, _RUNS_A_WINDOW):
                if dates := [run.date for run in stretch if not wanted or run.run_id in wanted]:
                    yield replace(query, dag_ids=[dag_id]), (dates[0], dates[-1])

    def _at_most(self, query: Query) -> int:
        """A count by the GET list, which honours its limit but knows one DAG or all, and no task."""
        only = query.dag_ids[0] if query.dag_ids and len(query.dag_ids) == 1 else None
        if only is not None and not endpoints.fits_a_path(only):
            return 0
        endpoint = endpoints.INSTANCES_OF_DAG.at(only) if only else endpoints.INSTANCES_OF_ALL
        filters = {
            "limit": 1,
            "state": self._state_names(query.states or ()),
            **between("end_date", query.ended),
        }
        return Page.of(self._client.call(endpoint, query=filters), "task_instances").total
