"""Finding runs by date. Airflow 3 has no filter that takes both the dated runs and the undated ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from bot.airflow import decode
from bot.airflow.http.client import Json
from bot.airflow.lists.common import LONG_AGO, Bounds, Lists, Query, between
from bot.airflow.lists.paging import Page, chunks, refuse_past
from bot.model.dag import FAILED, History, Run, State
from bot.together import readers

RUN_STATES = frozenset({State.QUEUED, State.RUNNING, State.SUCCESS, State.FAILED})
_DAGS_A_CALL = 100

Newest = dict[str, tuple[list[Json], bool]]  # by DAG: its newest rows, and whether those are all


def oldest_first(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (run.date, run.run_id))


class Runs:
    def __init__(self, lists: Lists) -> None:
        self._lists = lists

    def within(
        self,
        dag_ids: Collection[str],
        bounds: Bounds = (None, None),
        states: Collection[State] | None = None,
        most: int | None = None,
        with_undated: bool = True,
    ) -> list[Run]:
        filters: Json = {"dag_ids": sorted(dag_ids)}
        if states is not None:
            filters["states"] = sorted(RUN_STATES.intersection(states))
        if not all(filters.values()):  # Airflow would read an empty list as no filter
            return []
        runs = self._lists.runs(filters, bounds, most)
        if with_undated and any(bounds):
            runs += self._lists.undated_runs(filters, bounds, most=most)
        refuse_past(most, len(runs))
        return oldest_first(runs)

    def troubled(self, dag_id: str, bounds: Bounds, most: int, with_undated: bool) -> list[Run] | None:
        """None where a run is green although a task of it failed, as when its last task succeeded."""
        dated, filters = (bounds[0] or LONG_AGO, bounds[1]), {"dag_ids": [dag_id]}
        failures = Query([dag_id], states=sorted(FAILED))
        with readers() as pool:
            every = pool.submit(self._lists.count, failures, dated)
            runs = self.within([dag_id], dated, RUN_STATES - {State.SUCCESS}, most, with_undated=False)
            seen = self._lists.count(replace(failures, run_ids=[run.run_id for run in runs])) if runs else 0
        if seen != every.result():
            return None
        undated = self._lists.undated_runs(filters, bounds, most=most) if with_undated else []
        return oldest_first(runs + undated)

    def nearest(self, dag_id: str, bounds: Bounds, count: int, *, newest_first: bool) -> list[Run]:
        if count < 1:
            return []
        filters, date = {"dag_ids": [dag_id]}, self._lists.DATE
        dated, order = filters | between(date, bounds), f"-{date}" if newest_first else date
        runs: list[Run] = []
        while len(runs) < count:  # one call, unless the server caps its pages
            page = self._lists.run_page(dated, order, count - len(runs), len(runs))
            runs += map(decode.run, page.rows)
            if not page.rows or len(runs) >= page.total:
                break
        if len(runs) >= count:  # an undated run matters only if it is nearer than the farthest of these
            bounds = (runs[-1].date, bounds[1]) if newest_first else (bounds[0], runs[-1].date)
        runs += self._lists.undated_runs(filters, bounds, newest_first=newest_first, enough=count)
        return oldest_first(runs)[:: -1 if newest_first else 1][:count]

    def histories(self, dag_ids: Collection[str], count: int) -> dict[str, History]:
        found: dict[str, History] = {}
        lists, only_dated = self._lists, between(self._lists.DATE, (LONG_AGO, None))
        for some in chunks(sorted(dag_ids), _DAGS_A_CALL):
            page = self._page(some, only_dated, lists.DATE, count)
            by_order = {"logical_date": self._newest(some, only_dated, lists.DATE, count, page)}
            # Counted second, so that a run made meanwhile cannot hide an undated one.
            has_undated = lists.AGE != lists.DATE and self._page(some, {}, lists.AGE, 0).total != page.total
            if has_undated:
                by_order[lists.AGE] = self._newest(some, {}, lists.AGE, count)
            for dag_id in some:
                parts = [(field, *newest[dag_id]) for field, newest in by_order.items()]
                runs = {row["dag_run_id"]: decode.run(row) for _, rows, _ in parts for row in rows}
                ends = [decode.instant(rows[-1][field]) for field, rows, is_all in parts if not is_all]
                found[dag_id] = _history(oldest_first(runs.values())[::-1], ends, count, has_undated)
        return found

    def _page(self, dag_ids: Sequence[str], filters: Json, field: str, count: int) -> Page:
        return self._lists.run_page({"dag_ids": dag_ids} | filters, f"-{field}", count * len(dag_ids))

    def _newest(
        self, dag_ids: Sequence[str], filters: Json, field: str, count: int, page: Page | None = None
    ) -> Newest:
        """Frequent DAGs fill a page, so the others are asked for again without them."""
        page = page or self._page(dag_ids, filters, field, count)
        rows, is_all = defaultdict(list), len(page.rows) >= page.total or not page.rows
        for row in page.rows:
            rows[row["dag_id"]].append(row)
        found = {
            dag_id: (rows[dag_id][:count], is_all and len(rows[dag_id]) <= count)
            for dag_id in dag_ids
            if is_all or len(rows[dag_id]) >= count or len(dag_ids) == 1
        }
        rest = [dag_id for dag_id in dag_ids if dag_id not in found]
        # If none had enough, the server caps its pages.
        for part in chunks(rest, len(dag_ids) if found else (len(rest) + 1) // 2):
            found |= self._newest(part, filters, field, count)
        return found


def _history(runs: list[Run], ends: list[datetime], count: int, has_undated: bool) -> History:
    whole_after = max([*ends, *(run.date for run in runs[count:][:1])], default=None)
    return History(tuple(runs[:count]), whole_after, has_undated)
