"""One run with its task instances, seen against the DAG's current graph."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from bot.model.dag import ENDED, Key, Run, State, TaskInstance
from bot.planning.scheduler.graph import Graph, groups_of

PLACEHOLDER = "Placeholder: rerun-bot set this to {state}; the task has not run."


class RunView:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        rows: Iterable[TaskInstance],
        is_sparse: bool = False,
        whole: Iterable[str] = (),
    ) -> None:
        """In a sparse view, a task that was not read `whole` and has no row was counted as a success."""
        self.run = run
        self.graph = graph
        self.is_sparse = is_sparse
        self.rows: dict[str, dict[int, TaskInstance]] = {task_id: {} for task_id in whole}
        for row in rows:
            self.rows.setdefault(row.task_id, {})[row.map_index] = row

    def on(self, graph: Graph) -> "RunView":
        return RunView(self.run, graph, self, self.is_sparse, self.rows)

    def __iter__(self) -> Iterator[TaskInstance]:
        return (row for rows in self.rows.values() for row in rows.values())

    @property
    def is_active(self) -> bool:
        return self.run.state not in ENDED and not self.run.is_stranded

    def of(self, task_id: str) -> Mapping[int, TaskInstance]:
        if self.is_sparse and task_id not in self.rows:
            return {-1: TaskInstance(self.run.dag_id, self.run.run_id, task_id, -1, State.SUCCESS, 1)}
        return self.rows.get(task_id, {})

    def get(self, key: Key) -> TaskInstance | None:
        return self.of(key[0]).get(key[1])

    def state(self, key: Key) -> State:
        row = self.get(key)
        return row.state if row else State.NONE

    def keys(self, task_id: str) -> list[Key]:
        """The task's instances; those that are yet to be made or restored, if the scheduler will do so."""
        if rows := self.of(task_id):
            present = [index for index, row in rows.items() if row.state is not State.REMOVED]
            return [(task_id, index) for index in present or rows]
        run = self.run
        is_in_time = self.graph.tasks[task_id].is_in_time(run.date)
        return [(task_id, -1)] if is_in_time or run.run_type == "backfill" or not run.is_dated else []

    def has_never_run(self, key: Key) -> bool:
        row = self.get(key)
        return row is None or row.state in {State.NONE, State.REMOVED} or is_placeholder(row)

    def are_in_step(self, one: str, other: str) -> bool:
        """Whether both are in one mapped group, where an index depends only on the same index."""
        return one in self._mapped_groups and self._mapped_groups[one] == self._mapped_groups.get(other)

    def is_mapped(self, task_id: str) -> bool:
        return self.graph.tasks[task_id].is_mapped or task_id in self._mapped_groups

    def sources_of(self, task_id: str) -> list[str]:
        """The tasks whose result it may be mapped over."""
        if task_id in self._mapped_groups:
            return self._sources[self._mapped_groups[task_id]]
        return self.graph.parents[task_id] if self.graph.tasks[task_id].is_mapped else []

    def hides_mapping(self, group: str) -> bool:
        """Until a task of a group has run or has indexes, nothing shows whether the group is mapped."""
        rows = (row for name in self.graph.groups[group] for row in self.of(name).values())
        return not any(row.map_index >= 0 or _has_run(row) for row in rows)

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        graph, groups = self.graph, set(self._mapped_groups.values())
        return {each: graph.feeding(each) if each in graph.groups else graph.parents[each] for each in groups}

    @cached_property
    def _mapped_groups(self) -> dict[str, str]:
        """By task. Airflow does not flag these: their tasks have indexes without being mapped themselves."""
        graph = self.graph
        indexed = {
            name: frozenset(index for index in rows if index >= 0)
            for name, rows in self.rows.items()
            if name in graph.tasks and not graph.tasks[name].is_mapped and max(rows, default=-1) >= 0
        }

        def is_mapped_whole(group: str) -> bool:
            members = graph.groups[group]
            have_run = any(_has_run(row) for name in members if (row := self.get((name, -1))))
            return not have_run and len({indexed[name] for name in members if name in indexed}) == 1

        groups = set(filter(is_mapped_whole, {group for name in indexed for group in groups_of(name)}))
        groups |= {group for name in indexed for group in groups_of(name)[-1:]} | graph.mapped_groups
        outermost_last = sorted(groups, key=len, reverse=True)
        return {name: name for name in indexed} | {
            name: group for group in outermost_last for name in graph.groups[group]
        }


def _has_run(row: TaskInstance) -> bool:
    return row.try_number > 0 and row.state in {State.SUCCESS, State.FAILED}


def is_placeholder(row: TaskInstance) -> bool:
    return row.try_number == 0 and (row.note or "").startswith(PLACEHOLDER.format(state=row.state))
