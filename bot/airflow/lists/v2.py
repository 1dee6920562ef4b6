"""Lists on Airflow 3, where a run may have no logical date."""

from collections.abc import Sequence
from typing import ClassVar

from bot.airflow import decode
from bot.airflow.http import endpoints
from bot.airflow.http.client import Json
from bot.airflow.lists.common import LONG_AGO, Bounds, Lists, Query, between, in_queries
from bot.airflow.lists.paging import ROWS, incomplete, refuse_past
from bot.model.dag import Run

_GLANCE = 20


class ListsV2(Lists):
    DATE = "logical_date"
    AGE = "run_after"
    NO_STATE = None
    LEAST_PAGE = 0
    WITH_STALE_DAGS: ClassVar[Json] = {"exclude_stale": "false"}

    def undated_runs(
        self,
        filters: Json,
        bounds: Bounds,
        *,
        newest_first: bool = False,
        enough: int | None = None,
        most: int | None = None,
    ) -> list[Run]:
        # No filter selects them, and most DAGs have none: two counts show that without a second full read.
        filters = filters | between(self.AGE, bounds)
        order = f"-{self.AGE}" if newest_first else self.AGE
        page = self.run_page(filters, order, _GLANCE)
        found = _undated(page.rows)
        if len(page.rows) >= page.total or (enough and len(found) >= enough):
            return list(found.values())
        dated = self.run_page(filters | between(self.DATE, (LONG_AGO, None)), order, 0).total
        count = page.total - dated
        refuse_past(most, count)
        offset = len(page.rows)
        while len(found) < min(count, enough or count):
            rows = self.run_page(filters, order, min(ROWS, max(enough or ROWS, offset)), offset).rows
            if not rows:
                raise incomplete(self._client.name)
            found |= _undated(rows)
            offset += len(rows)
        return list(found.values())

    def assets_of(self, dag_ids: Sequence[str]) -> list[Json]:
        return [
            row
            for some in in_queries(dag_ids)
            for row in self.collection(endpoints.ASSETS, "assets", "id", {"dag_ids": some})
        ]

    def has_one_each(self, query: Query, tasks: int) -> bool:
        for part in query.by_runs():
            page = self._instance_page(part, 1, order_by="-map_index")
            if page.total != len(part.run_ids or ()) * tasks or any(
                row["map_index"] >= 0 for row in page.rows
            ):
                return False
        return True


def _undated(rows: list[Json]) -> dict[str, Run]:
    return {row["dag_run_id"]: decode.run(row) for row in rows if not row.get("logical_date")}
