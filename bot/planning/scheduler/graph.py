"""A DAG's tasks and the ways in which they hang together."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from graphlib import TopologicalSorter
from typing import Self

from bot.model.dag import Task

_CHOOSERS = ("Branch", "ShortCircuit", "LatestOnly")


class Graph:
    def __init__(self, tasks: Iterable[Task], setups: Collection[str] | None = None) -> None:
        """Only a dry run shows the setups; see `probes`. Without one, they are read from the teardowns."""
        by_id = {task.task_id: task for task in sorted(tasks, key=lambda task: task.task_id)}
        self.children = {name: sorted(task.downstream & by_id.keys()) for name, task in by_id.items()}
        self.parents: dict[str, list[str]] = {name: [] for name in by_id}
        for name, children in self.children.items():
            for child in children:
                self.parents[child].append(name)
        self.tasks = {name: by_id[name] for name in TopologicalSorter(self.parents).static_order()}
        self.place = {name: place for place, name in enumerate(self.tasks)}
        self.groups: dict[str, list[str]] = {}
        for name in self.tasks:
            for group in groups_of(name):
                self.groups.setdefault(group, []).append(name)
        self.teardowns = {
            name for name, task in by_id.items() if task.trigger_rule == "all_done_setup_success"
        }
        if setups is None:
            before = [set(self.parents[teardown]) for teardown in self.teardowns]
            setups = {name for parents in before for name in parents & self.above(parents)}
        self.setups = (by_id.keys() & setups) - self.teardowns
        self.depends_on_past = any(task.depends_on_past for task in by_id.values())
        # The branches and their kin, with the tasks that each can skip.
        self.choosers = {
            name: self.below([name]) if "ShortCircuit" in task.operator else set(self.children[name])
            for name, task in by_id.items()
            if any(word in task.operator for word in _CHOOSERS)
        }
        self.mapped_groups: frozenset[str] = frozenset()  # those known although their tasks have no indexes
        self._served = {setup: self._served_by(setup) for setup in self.setups}

    def with_mapped_groups(self, groups: Iterable[str]) -> Self:
        graph = copy(self)
        graph.mapped_groups = frozenset(groups)
        return graph

    def below(self, names: Iterable[str]) -> set[str]:
        return _reach(self.children, names)

    def above(self, names: Iterable[str]) -> set[str]:
        return _reach(self.parents, names)

    def named(self, name: str) -> list[str]:
        """The task of that name, or the tasks of that group."""
        return [name] if name in self.tasks else self.groups.get(name, [])

    def feeding(self, group: str) -> list[str]:
        """The tasks directly before all of a group's first tasks, as is the one that it is mapped over."""
        members = set(self.groups[group])
        before = [set(self.parents[name]) for name in members if members.isdisjoint(self.parents[name])]
        return sorted(set.intersection(*before))

    @property
    def names(self) -> set[str]:
        """Of the tasks and the groups."""
        return {*self.tasks, *self.groups}

    @property
    def probes(self) -> set[str]:
        """The tasks whose clear brings in every setup: the last of the DAG, and before each teardown."""
        scopes = [self.tasks.keys(), *(self.above([teardown]) for teardown in self.teardowns)]
        works = [set(scope) - self.teardowns for scope in scopes]
        return {name for work in works for name in work - self.above(work)}

    def setups_of(self, name: str) -> list[str]:
        return [setup for setup, served in self._served.items() if name in served]

    def with_setups(self, names: Collection[str]) -> set[str]:
        """These tasks with the setups and teardowns that Airflow adds to them."""
        work = set(names) - self.setups - self.teardowns
        setups = {setup for setup, served in self._served.items() if setup in names or served & work}
        return {
            *names,
            *setups,
            *(each for s in setups for each in self.children[s] if each in self.teardowns),
        }

    def cleared_by_marking(self, names: Collection[str]) -> set[str]:
        """Where these have failed, Airflow clears them with the marks: all but each marked task itself."""
        after, work = self.below(names), set(names) - self.setups - self.teardowns
        found = self.with_setups(after | work) - (work - after)
        return found - set(names) if len(names) == 1 else found

    def _served_by(self, setup: str) -> set[str]:
        teardowns = self.teardowns.intersection(self.children[setup])
        return self.below([setup]) & self.above(teardowns) if teardowns else self.below([setup])


def groups_of(task_id: str) -> list[str]:
    """Outermost first."""
    return [task_id[:place] for place, character in enumerate(task_id) if character == "."]


def _reach(edges: Mapping[str, list[str]], names: Iterable[str]) -> set[str]:
    found: set[str] = set()
    edge = list(names)
    while edge:
        for each in edges[edge.pop()]:
            if each not in found:
                found.add(each)
                edge.append(each)
    return found
