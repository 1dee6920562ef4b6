"""One run with its task instances, seen against the DAG's current graph."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from bot.model.dag import ENDED, Key, Run, State, TaskInstance
from bot.planning.graph import Graph, groups_of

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

    def __iter__(self) -> Iterator[TaskInstance]:
        return (row for rows in self.rows.values() for row in rows.values())

    @property
    def is_active(self) -> bool:
        return self.run.state not in ENDED

    def of(self, task_id: str) -> Mapping[int, TaskInstance]:
        if self.is_sparse and task_id not in self.rows:
            return {-1: TaskInstance(self.run.dag_id, self.run.run_id, task_id, state=State.SUCCESS)}
        return self.rows.get(task_id, {})

    def get(self, key: Key) -> TaskInstance | None:
        return self.of(key[0]).get(key[1])

    def state(self, key: Key) -> State:
        row = self.get(key)
        return row.state if row else State.NONE

    def keys(self, task_id: str) -> list[Key]:
        """The task's instances; one that is yet to be made, if the scheduler will make it."""
        if rows := self.of(task_id):
            return [(task_id, index) for index, row in rows.items() if row.state is not State.REMOVED]
        run = self.run
        is_in_time = self.graph.tasks[task_id].is_in_time(run.date)
        return [(task_id, -1)] if is_in_time or run.run_type == "backfill" or not run.is_dated else []

    def has_never_run(self, key: Key) -> bool:
        row = self.get(key)
        return row is None or row.state is State.NONE or is_placeholder(row)

    def are_in_step(self, one: str, other: str) -> bool:
        """Whether both are in one mapped group, where an index depends only on the same index."""
        return one in self._mapped_groups and self._mapped_groups[one] == self._mapped_groups.get(other)

    def is_mapped(self, task_id: str) -> bool:
        return self.graph.tasks[task_id].is_mapped or task_id in self._mapped_groups

    @cached_property
    def _mapped_groups(self) -> dict[str, str]:
        """Airflow does not flag these: their tasks have indexes without being mapped themselves."""
        tasks = self.graph.tasks
        indexed = {
            name: frozenset(index for index in rows if index >= 0)
            for name, rows in self.rows.items()
            if name in tasks and not tasks[name].is_mapped and max(rows, default=-1) >= 0
        }

        def is_mapped_group(group: str) -> bool:
            members = self.graph.named(group)
            unexpanded = (self.state((name, -1)) for name in members if name not in indexed)
            have_run = not {State.SUCCESS, State.FAILED}.isdisjoint(unexpanded)
            return not have_run and len({indexed[name] for name in members if name in indexed}) == 1

        groups = {
            group for group in {g for name in indexed for g in groups_of(name)} if is_mapped_group(group)
        }
        return {name: next((g for g in groups_of(name) if g in groups), name) for name in indexed}


def is_placeholder(row: TaskInstance) -> bool:
    return row.try_number == 0 and (row.note or "").startswith(PLACEHOLDER.format(state=row.state))
