"""Reading a DAG's graph and its runs' task instances, with as few rows as the question allows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Sized
from itertools import compress

from bot.airflow.api import Airflow
from bot.config.settings import Rule
from bot.model import limits
from bot.model.dag import Key, Run, State, Task, TaskInstance
from bot.planning.scheduler.graph import Graph, groups_of
from bot.planning.scheduler.view import RunView, is_placeholder
from bot.policy import matches
from bot.together import for_each, readers

NOT_SUCCESS = frozenset(State) - {State.SUCCESS}
MOST_ROWS = 4 * limits.TASK_INSTANCES  # a plan's runs may hold more rows than the plan selects
_FEW_ROWS = 200
_GROUPS_ASKED = 20  # each costs a call


def read_graph(airflow: Airflow, tasks: Sequence[Task], run: Run | None) -> Graph:
    """One dry run of a clear shows the setups, which the task list does not flag."""
    graph = Graph(tasks)
    if run is None or not any(graph.children.values()):
        return graph
    probes = graph.probes
    added = airflow.cleared_with(run.dag_id, run.run_id, probes)
    setups = added - graph.teardowns
    if airflow.abilities.omits_setups:
        setups = graph.setups | (setups - graph.below(probes))
    # A setup with nothing between it and its teardown was itself a probe, and shows only by what it brings.
    for teardown in added & graph.teardowns:
        setups |= (
            probes.intersection(graph.parents[teardown])
            if setups.isdisjoint(graph.parents[teardown])
            else set()
        )
    return graph if setups == graph.setups else Graph(tasks, setups)


def with_mapped_groups(
    airflow: Airflow, dag_id: str, graph: Graph, views: Sequence[RunView], has_new_runs: bool
) -> tuple[Graph, list[RunView]]:
    """Asks about the first groups that could be mapped over a task's result without showing it yet."""
    members = {
        groups_of(name)[-1]: name for name in graph.tasks if "." in name and not graph.tasks[name].is_mapped
    }
    hidden = [
        group
        for group in members
        if graph.feeding(group) and (has_new_runs or any(view.hides_mapping(group) for view in views))
    ][:_GROUPS_ASKED]
    answers = for_each(lambda group: airflow.is_expanded(dag_id, members[group]), hidden)
    if mapped := list(compress(hidden, answers)):
        graph = graph.with_mapped_groups(mapped)
    return graph, [view.on(graph) if mapped else view for view in views]


def full_views(airflow: Airflow, graph: Graph, runs: Sequence[Run]) -> list[RunView]:
    return views_of(graph, runs, _rows(airflow, runs))


def unsuccessful(airflow: Airflow, graph: Graph, runs: Sequence[Run]) -> list[RunView]:
    """Sparse, and unchecked: a task that a run lacks passes for a success."""
    return views_of(graph, runs, _rows(airflow, runs, states=NOT_SUCCESS), is_sparse=True)


def are_few(runs: Sized, tasks: Sized) -> bool:
    """Whether one call for all their rows is quicker than those that would spare the successes."""
    return len(runs) * len(tasks) <= _FEW_ROWS


def read_views(
    airflow: Airflow,
    graph: Graph,
    runs: Sequence[Run],
    successes: Collection[str],
    after_failures: bool = False,
) -> list[RunView]:
    """Successes are read only for the tasks in `successes`, and with `after_failures` for those after one."""
    if are_few(runs, graph.tasks) or graph.tasks.keys() <= set(successes):
        return full_views(airflow, graph, runs)
    # The forecast asks of some successes whether they really ran.
    mapped = [name for name, task in graph.tasks.items() if task.is_mapped]
    whole = {*successes, *graph.setups, *graph.teardowns, *mapped, *graph.choosers}
    whole.update(parent for name in mapped for parent in graph.parents[name])
    with readers() as pool:  # counting is the database's work and listing the server's, so they overlap
        counted = graph.tasks.keys() - whole
        is_regular = pool.submit(airflow.has_one_each, runs[0].dag_id, [run.run_id for run in runs], counted)
        views = unsuccessful(airflow, graph, runs)
    relevant = [view for view in views if successes or view.rows]
    unended = {name for view in relevant for name in view.rows if name in graph.tasks}
    whole.update(
        name for group in {g for each in unended for g in groups_of(each)} for name in graph.feeding(group)
    )
    if after_failures:
        whole |= graph.below(unended)
    some = [view.run for view in relevant]
    if not some:
        return views
    if is_regular.result():
        rows = [row for view in relevant for row in view if row.task_id not in whole]
        rows += _rows(airflow, some, task_ids=whole)
        exact = views_of(graph, some, rows, is_sparse=True, whole=whole)
    else:
        exact = full_views(airflow, graph, some)
    by_id = {view.run.run_id: view for view in exact}
    return [by_id.get(view.run.run_id, view) for view in views]


def protected_in(graph: Graph, rule: Rule | None) -> frozenset[str]:
    return frozenset(name for name in graph.tasks if rule and matches(name, rule.protect))


def guarded_in(
    airflow: Airflow, views: Iterable[RunView], protected: Collection[str]
) -> frozenset[tuple[str, Key]]:
    """The protected instances that have succeeded, may have, or were skipped in a backfill."""
    found: set[tuple[str, Key]] = set()
    for view in views:
        for name in protected:
            rows = view.of(name).values()
            found.update((row.run_id, row.key) for row in rows if _is_guarded(airflow, row))
            if not rows and view.run.run_type == "backfill":  # Airflow 2 skips a task by making no row
                found.add((view.run.run_id, (name, -1)))
    return frozenset(found)


def _is_guarded(airflow: Airflow, row: TaskInstance) -> bool:
    if row.state is State.SUCCESS or is_placeholder(row):
        return True
    # A clear raises max_tries, and a try that was cleared and then marked failed may have succeeded.
    is_first_failure = (row.try_number, row.max_tries, row.state) == (1, 0, State.FAILED)
    return row.try_number > 0 and not is_first_failure and airflow.ever_succeeded(row) is not False


def _rows(
    airflow: Airflow,
    runs: Sequence[Run],
    task_ids: Collection[str] | None = None,
    states: Collection[State] | None = None,
) -> list[TaskInstance]:
    dag_ids, run_ids = {run.dag_id for run in runs}, [run.run_id for run in runs]
    return airflow.task_instances(dag_ids, run_ids, task_ids=task_ids, states=states, most=MOST_ROWS)


def views_of(
    graph: Graph,
    runs: Sequence[Run],
    rows: Iterable[TaskInstance],
    is_sparse: bool = False,
    whole: Collection[str] = (),
) -> list[RunView]:
    by_run = defaultdict(list)
    for row in rows:
        by_run[row.run_id].append(row)
    return [RunView(run, graph, by_run[run.run_id], is_sparse, whole) for run in runs]
