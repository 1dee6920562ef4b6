"""The reads of one preview that need only its DAGs' ids. They begin at once, and are never reused."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from bot.airflow.errors import TooMany
from bot.model.dag import UNFINISHED, Dag, History, Link, LinkKind, Run, Task, TaskInstance
from bot.model.request import Verb
from bot.planning.scheduler.graph import Graph
from bot.together import for_each, readers
from bot.work.airflows import Visit
from bot.work.finding import RECENT, Found
from bot.work.reading import MOST_ROWS, are_few, read_graph


class Ahead:
    """What Airflow can list for many DAGs is asked once for all. The DAG and its graph cost a call each."""

    def __init__(self, visit: Visit, dag_ids: Sequence[str]) -> None:
        self._visit, airflow = visit, visit.airflow
        self._pauses = visit.request.verb in {Verb.PAUSE, Verb.UNPAUSE}
        allowed = [each for each in dag_ids if visit.policy.may_ask(visit.person, visit.env, each)]
        with_tasks = [] if self._pauses else allowed
        # Each read waits only for those that were queued before it.
        self._pool = pool = readers()
        self._histories = pool.submit(airflow.histories, allowed, RECENT)
        self._dags = {each: pool.submit(visit.dag, each, to_write=True) for each in dag_ids}
        self._tasks = {each: pool.submit(airflow.tasks, each) for each in with_tasks}
        self._assets = pool.submit(airflow.asset_links, with_tasks)
        self._active = pool.submit(self._read_active, allowed)
        self._graphs = {each: pool.submit(self._read_graph, each) for each in with_tasks}
        self._links = {each: pool.submit(self._read_links, each) for each in with_tasks}
        pool.shutdown(wait=False)
        self.rows: dict[str, list[TaskInstance]] = {}  # by DAG, of all the runs that were found

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def dag(self, dag_id: str) -> Dag:
        """Refuses a DAG that is unknown or off limits, so ask for it before anything else."""
        return self._dags[dag_id].result()

    def history(self, dag_id: str) -> History:
        return self._histories.result()[dag_id]

    def tasks(self, dag_id: str) -> list[Task]:
        return [] if self._pauses else self._tasks[dag_id].result()

    def graph(self, found: Found) -> Graph:
        dag_id, any_run = found.dag.dag_id, next(iter([*found.runs[-1:], *found.recent]), None)
        graph = None if self._pauses else self._graphs[dag_id].result()
        return graph or read_graph(self._visit.airflow, self.tasks(dag_id), any_run)

    def links(self, dag_id: str) -> list[Link]:
        return [] if self._pauses else self._links[dag_id].result()

    def active(self, dag_id: str) -> list[Run]:
        """The running runs and, for a pause, the queued ones too."""
        history = self.history(dag_id)
        runs = history.runs if history.is_whole else self._active.result()[dag_id]
        return [run for run in runs if run.state in UNFINISHED]

    def read_rows(self, founds: Iterable[Found]) -> None:
        """Few rows need no graph to narrow them, and DAGs on one schedule share their run ids and a call."""
        alike = defaultdict(list)
        for found in founds:
            if found.runs and are_few(found.runs, self.tasks(found.dag.dag_id)):
                alike[frozenset(run.run_id for run in found.runs)].append(found.dag.dag_id)
        for_each(lambda each: self._read_rows(*each), alike.items())

    def _read_rows(self, run_ids: Collection[str], dag_ids: Sequence[str]) -> None:
        with suppress(TooMany):  # each DAG is then read, and refused, by itself
            rows = self._visit.airflow.task_instances(dag_ids, run_ids, most=MOST_ROWS)
            self.rows.update((dag_id, []) for dag_id in dag_ids)
            for row in rows:
                self.rows[row.dag_id].append(row)

    def _read_graph(self, dag_id: str) -> Graph | None:
        """Only a scheduled run is sure to have a row for each task, and so to show every setup."""
        run = next((each for each in self.history(dag_id).runs if each.run_type == "scheduled"), None)
        return read_graph(self._visit.airflow, self.tasks(dag_id), run) if run else None

    def _read_links(self, dag_id: str) -> list[Link]:
        rule = self._visit.policy.rule_for(self._visit.env, dag_id)
        fed = [Link(dag_id, each, LinkKind.FEEDS) for each in (rule.feeds if rule else ()) if each != dag_id]
        by_assets = [link for link in self._assets.result() if link.source == dag_id]
        return fed + by_assets + self._visit.airflow.operator_links(dag_id, self.tasks(dag_id))

    def _read_active(self, dag_ids: Sequence[str]) -> dict[str, list[Run]]:
        def may_have_some(dag: Future[Dag]) -> bool:
            return not dag.exception() and (self._pauses or dag.result().running_runs != 0)

        longer = (each for each in dag_ids if not self.history(each).is_whole)
        asked, found = [each for each in longer if may_have_some(self._dags[each])], defaultdict(list)
        for run in self._visit.airflow.active_runs(asked):
            found[run.dag_id].append(run)
        return found
