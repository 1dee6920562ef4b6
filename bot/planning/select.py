"""Which task instances of a run a request asks for."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import re2

from bot.model.dag import FAILED, Key, State
from bot.model.names import did_you_mean, nearest
from bot.model.request import Offer, Refusal, Request, TaskName, Verb
from bot.planning.calendar.dates import Window
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import RunView

RUNNING = frozenset({State.RUNNING})


def states_of(request: Request) -> frozenset[State] | None:
    """The state filter; None where there is none."""
    states = set(request.states) | (FAILED if request.only_failed else set())
    return frozenset(states | (RUNNING if request.only_running else set())) or None


def wants_only_failures(request: Request) -> bool:
    """Whether a run in which no task failed has nothing to select."""
    states = states_of(request)
    return request.from_failed or request.is_by_failure_time or (states is not None and states <= FAILED)


def names_tasks(request: Request) -> bool:
    return bool(request.tasks) or request.task_regex is not None


class Selection:
    """The request's task options, checked against one graph."""

    def __init__(self, request: Request, graph: Graph, dag_id: str, *, is_one_of_many: bool = False) -> None:
        """Among many DAGs, one that lacks a named task is no mistake."""
        self._request = request
        self._graph = graph
        self._states = states_of(request)
        self._upstream = request.upstream or (
            request.verb is Verb.BACKFILL and not request.ignore_dependencies
        )
        unknown = [name for name in (*request.tasks, *request.exclude) if not graph.named(name.name)]
        if unknown and not is_one_of_many:
            raise _no_such_task(request, graph, dag_id, unknown[0])
        self.known = {name for name in (*request.tasks, *request.exclude) if name not in unknown}
        self._named = [(task, name.index) for name in request.tasks for task in graph.named(name.name)]
        self._excluded = {(task, name.index) for name in request.exclude for task in graph.named(name.name)}
        if request.task_regex is not None:
            found = list(filter(re2.compile(request.task_regex).search, graph.tasks))
            if not found and not is_one_of_many:
                hint = did_you_mean(request.task_regex, graph.tasks) or " Check the pattern."
                raise Refusal(f'No task of {dag_id} matches "{request.task_regex}".{hint}')
            self._named += [(task, None) for task in found]
        seeds = {task for task, _ in self._named} if names_tasks(request) else set(graph.tasks)
        self.task_ids = seeds.union(
            graph.above(seeds) if self._upstream else (), graph.below(seeds) if request.downstream else ()
        )
        if request.verb is Verb.CLEAR and self._named and (self._states or request.from_failed):
            # Airflow filters after it has added these, so a failed teardown is found through its task.
            self.task_ids = graph.with_setups(self.task_ids)

    def excludes(self, key: Key) -> bool:
        return key in self._excluded or (key[0], None) in self._excluded

    def keys(self, view: RunView, failed_within: Window | None = None) -> set[Key]:
        """As in Airflow, states filter after -u and -d have expanded."""
        request, keys = self._request, self._chosen(view)
        if request.in_pool is not None:
            keys = {key for key in keys if (row := view.get(key)) and row.pool == request.in_pool}
        if failed_within is not None:
            failures = (row for row in view if row.state is State.FAILED and row.ended is not None)
            keys &= {row.key for row in failures if row.ended and failed_within.holds(row.ended)}
        if request.from_failed:
            keys = {key for key in keys if view.state(key) in FAILED}
            keys |= spread(view, keys)
        elif failed_within is not None or request.in_pool is not None:
            blocked = spread(view, [key for key in keys if view.state(key) is State.FAILED])
            keys |= {key for key in blocked if view.state(key) is State.UPSTREAM_FAILED}
        if self._states is not None:
            keys = {key for key in keys if view.state(key) in self._states}
        return {key for key in keys if not self.excludes(key)} if self._excluded else keys

    def _chosen(self, view: RunView) -> set[Key]:
        if all(index is None for _, index in self._named):
            skips_successes = view.is_sparse and (self._states or self._request.from_failed)
            task_ids = self.task_ids & view.rows.keys() if skips_successes else self.task_ids
            return {key for task in task_ids for key in view.keys(task)}
        seeds = {key for task, index in self._named for key in view.keys(task) if index in {None, key[1]}}
        return seeds.union(
            spread(view, seeds, upwards=True) if self._upstream else (),
            spread(view, seeds) if self._request.downstream else (),
        )

    def refuse_unknown_indexes(self, views: Sequence[RunView]) -> None:
        for name in (*self._request.tasks, *self._request.exclude):
            if name.index is not None and views and name in self.known:
                tasks = self._graph.named(name.name)
                indexes = {index for view in views for task in tasks for index in view.of(task) if index >= 0}
                if name.index not in indexes:
                    has = f"has the indexes {min(indexes)} to {max(indexes)}" if indexes else "has no indexes"
                    raise Refusal(f"There is no {name}: in these runs {name.name} {has}. Check the index.")


def spread(view: RunView, keys: Collection[Key], *, upwards: bool = False) -> set[Key]:
    """The instances after these, or before them. Within a mapped group an index keeps to itself."""
    graph = view.graph
    sources = graph.children if upwards else graph.parents
    reach = (graph.above if upwards else graph.below)({task for task, _ in keys})
    indexes: dict[str, set[int]] = {}
    for task, index in keys:
        indexes.setdefault(task, set()).add(index)
    found: set[Key] = set()
    for task in reversed(graph.tasks) if upwards else graph.tasks:
        if task in reach:
            own = {index for _, index in view.keys(task)}
            feeds = (indexes[s] if view.are_in_step(s, task) else own for s in sources[task] if s in indexes)
            reached = own & set().union(*feeds)
            indexes.setdefault(task, set()).update(reached)
            found.update((task, index) for index in reached)
    return found


def in_order(graph: Graph, keys: Iterable[Key]) -> list[Key]:
    """Upstream first."""
    return sorted(keys, key=lambda key: (graph.place[key[0]], key[1]))


def _no_such_task(request: Request, graph: Graph, dag_id: str, wrong: TaskName) -> Refusal:
    def mended(names: tuple[TaskName, ...], right: str) -> tuple[TaskName, ...]:
        return tuple(replace(name, name=right) if name == wrong else name for name in names)

    offers = (
        Offer(
            f"Use {name}",
            replace(request, tasks=mended(request.tasks, name), exclude=mended(request.exclude, name)),
        )
        for name in nearest(wrong.name, graph.names)
    )
    hint = did_you_mean(wrong.name, graph.names) or " The verb status lists its tasks."
    return Refusal(f'{dag_id} has no task or group named "{wrong.name}".{hint}', *offers)
