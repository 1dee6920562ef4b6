"""Complete lists of DAGs, runs and task instances, as both REST versions give them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from bot.airflow import decode
from bot.airflow.http import endpoints
from bot.airflow.http.client import Client, Json
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.lists.paging import ROWS, Page, chunks, read_all, refuse_past
from bot.airflow.versions import Features
from bot.model.dag import Run, State

T = TypeVar("T")
Bounds = tuple[datetime | None, datetime | None]

LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)  # as a lower bound, it leaves out only the undated runs
_RUN_IDS_A_CALL = 500  # Airflow 2 turns each into an OR


@dataclass(frozen=True)
class Query:
    """Which task instances. None is no filter; Airflow reads an empty list so too, so none is ever sent."""

    dag_ids: Sequence[str] | None
    run_ids: Sequence[str] | None = None
    task_ids: Sequence[str] | None = None
    states: Sequence[State] | None = None
    ended: Bounds = (None, None)

    @property
    def is_empty(self) -> bool:
        filters = (self.dag_ids, self.run_ids, self.task_ids, self.states)
        return any(each is not None and not each for each in filters)

    def by_runs(self, size: int = _RUN_IDS_A_CALL) -> list["Query"]:
        return (
            [replace(self, run_ids=part) for part in chunks(self.run_ids, size)] if self.run_ids else [self]
        )


def between(field: str, bounds: Bounds) -> Json:
    return {
        f"{field}_{side}": decode.stamp(at) for side, at in zip(("gte", "lte"), bounds, strict=True) if at
    }


def in_queries(dag_ids: Sequence[str]) -> list[str]:
    """Joined by commas, few enough for the 4,094 bytes that gunicorn allows a request's first line."""
    longest = max(len(quote(dag_id)) for dag_id in dag_ids) + len(quote(","))
    return [",".join(some) for some in chunks(dag_ids, max(1, 3_000 // longest))]


def instance_key(row: Json) -> tuple[Any, ...]:
    # From 3.4, the passes of a loop differ only in their id.
    return row["dag_id"], row["dag_run_id"], row["task_id"], row.get("map_index"), row.get("id")


def _share_of(ids: Sequence[str], rows: int) -> int:
    """How many of the ids would fill three quarters of a page, if all had as many rows."""
    return max(1, min(len(ids) * ROWS * 3 // (rows * 4), _RUN_IDS_A_CALL))


class Lists(ABC):
    DATE: ClassVar[str]  # what the logical date is called in filters and in sorting
    AGE: ClassVar[str]  # a date that every run has
    NO_STATE: ClassVar[str | None]
    LEAST_PAGE: ClassVar[int]  # for a count alone
    WITH_STALE_DAGS: ClassVar[Json]

    def __init__(self, client: Client, features: Features) -> None:
        self._client = client
        self._features = features

    def collection(
        self, endpoint: Endpoint, field: str, key: str, query: Mapping[str, Any] | None = None
    ) -> list[Json]:
        """A list that is read by GET. Airflow cuts the limit to its own maximum."""

        def page_at(offset: int) -> Page:
            paged = {"limit": ROWS, "offset": offset, **(query or {})}
            return Page.of(self._client.call(endpoint, query=paged), field)

        return read_all(self._client.name, page_at, itemgetter(key), dict)

    def dags(self, query: Mapping[str, Any] | None = None) -> list[Json]:
        return self.collection(endpoints.DAGS, "dags", "dag_id", {"order_by": "dag_id", **(query or {})})

    def run_page(self, filters: Json, order: str, limit: int, offset: int = 0) -> Page:
        body = {**filters, "order_by": order, "page_limit": limit, "page_offset": offset}
        return Page.of(self._client.call(endpoints.RUNS, body), "dag_runs")

    def runs(self, filters: Json, bounds: Bounds = (None, None), most: int | None = None) -> list[Run]:
        """Those with a logical date within the bounds; with no bound, all."""
        filters = filters | between(self.DATE, bounds)
        limit = ROWS if most is None else min(ROWS, most + 1)
        return read_all(
            self._client.name,
            lambda offset: self.run_page(filters, "id", limit, offset),
            itemgetter("dag_id", "dag_run_id"),
            decode.run,
            most=most,
        )

    @abstractmethod
    def undated_runs(
        self,
        filters: Json,
        bounds: Bounds,
        *,
        newest_first: bool = False,
        enough: int | None = None,
        most: int | None = None,
    ) -> list[Run]:
        """Those with no logical date that were due within the bounds, or at least the first `enough`."""

    @abstractmethod
    def assets_of(self, dag_ids: Sequence[str]) -> list[Json]:
        """At least the assets that these DAGs produce."""

    @abstractmethod
    def has_one_each(self, query: Query, tasks: int) -> bool:
        """Whether each of the query's runs has this many instances, none of them mapped."""

    def count(self, query: Query, dated: Bounds = (None, None)) -> int:
        return sum(
            self._instance_page(part, self.LEAST_PAGE, **between(self.DATE, dated)).total
            for part in query.by_runs()
        )

    def instances(self, query: Query, convert: Callable[[Json], T], most: int | None = None) -> list[T]:
        if query.is_empty:
            return []
        found: list[T] = []
        for window in self._windows(query, convert, most):
            found += window
            refuse_past(most, len(found))
        return found

    def _windows(self, query: Query, convert: Callable[[Json], T], most: int | None) -> Iterator[list[T]]:
        parts = query.by_runs()
        # Where the first part looks too long, all are counted before any is read.
        if most is not None and len(parts) > 1 and self.count(parts[0]) * len(parts) > most:
            refuse_past(most, self.count(query))
        for part in parts:
            yield from self._window(part, convert, most)

    def _window(self, query: Query, convert: Callable[[Json], T], most: int | None) -> Iterator[list[T]]:
        """Airflow 2 pages in no order, and pages shift as states change, so each window is one page."""
        page = self._instance_page(query, ROWS if most is None else min(ROWS, most + 1))
        total = page.total
        refuse_past(most, total)
        if total > ROWS and (parts := self._split(query, total)):
            del page
            for part in parts:
                yield from self._window(part, convert, None)
            return
        yield read_all(
            self._client.name,
            lambda offset: self._instance_page(query, total + ROWS, offset),
            instance_key,
            convert,
            first=page if total <= ROWS else None,
        )

    def _split(self, query: Query, total: int) -> list[Query]:
        """Parts that should each fit a page; none for a single run."""
        if query.run_ids and len(query.run_ids) > 1:
            return query.by_runs(_share_of(query.run_ids, total))
        dag_ids = query.dag_ids or [row["dag_id"] for row in self.dags(self.WITH_STALE_DAGS)]
        if len(dag_ids) > 1:
            return [replace(query, dag_ids=part) for part in chunks(dag_ids, _share_of(dag_ids, total))]
        if query.run_ids:
            return []
        run_ids = [run.run_id for run in self.runs({"dag_ids": dag_ids})]
        return (
            replace(query, dag_ids=dag_ids, run_ids=run_ids).by_runs(_share_of(run_ids, total))
            if run_ids
            else []
        )

    def _instance_page(self, query: Query, limit: int, offset: int = 0, **more: str) -> Page:
        filters = {
            "dag_ids": query.dag_ids,
            "dag_run_ids": query.run_ids,
            "task_ids": query.task_ids,
            "state": query.states and self._state_names(query.states),
        }
        body = {field: values for field, values in filters.items() if values is not None}
        paging = {"page_limit": limit, "page_offset": offset}
        answer = self._client.call(
            endpoints.INSTANCES, body | between("end_date", query.ended) | paging | more
        )
        return Page.of(answer, "task_instances")

    def _state_names(self, states: Collection[State]) -> list[str | None]:
        return [self.NO_STATE if state is State.NONE else state.value for state in states]
