"""What the scheduler will do with a run once it is reopened. Airflow's dry run lists only what is cleared.

Every task that runs is taken to succeed. Where the scheduler races, or acts on something that the API does
not show, an instance has several possible ends, and so may those after it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from bot.model.dag import ENDED, Key, State, Task, label
from bot.model.plan import Fate
from bot.planning.scheduler.trigger_rules import (
    EAGER,
    NEVER_ENDS,
    ON_FAILURE,
    RUNS,
    States,
    possible_verdicts,
)
from bot.planning.scheduler.view import RunView
from bot.planning.select import in_order

_STANDS = {State.FAILED: "failed", State.SUCCESS: "succeeded", State.NONE: "has no state"}
_WITHOUT_RESULT = ("EmptyOperator", "DummyOperator")

Obstacle = Callable[[Task], str | None]  # what outside the run keeps a task waiting


@dataclass(frozen=True)
class Outlook:
    fate: Fate
    cause: str | None = None
    could_run: bool = True  # if a task fails again, or what it waits for is mended


@dataclass(frozen=True)
class _End:
    states: States  # that the instance may end in
    why: str  # "extract failed"; with several states, why that is open
    is_foreseen: bool = False  # it has yet to get there
    could_run: bool = False


def forecast(
    view: RunView,
    cleared: Collection[Key],
    marks: Mapping[Key, State],
    obstacle: Obstacle,
    among: Collection[str] | None = None,
) -> dict[Key, Outlook]:
    """For every instance that will be without a state, upstream first. `among`: only these tasks are run."""
    graph = view.graph
    touched = {task for task, _ in (*cleared, *marks)}
    if among is None:
        # What an active run has yet to do is no consequence of ours, unless it comes after our tasks.
        among = graph.below(touched) if view.is_active else graph.tasks.keys()
    unsure = view.rows.keys() & among if view.is_sparse else among
    waiting = {State.NONE, State.REMOVED}  # Airflow restores a removed task that is back in the DAG
    stateless = (key for task in unsure for key in view.keys(task) if view.state(key) in waiting)
    scheduler = _Scheduler(view, marks, obstacle)
    return {key: scheduler.decide(key) for key in in_order(graph, {*cleared, *stateless} - marks.keys())}


def stands(state: State) -> str:
    """What follows a task's name in a sentence."""
    return _STANDS.get(state, f"is {state.words}")


class _Scheduler:
    def __init__(self, view: RunView, marks: Mapping[Key, State], obstacle: Obstacle) -> None:
        self._view = view
        self._graph = view.graph
        self._marks = marks
        self._obstacle = obstacle
        self._ends = {
            key: _End(frozenset({state}), f"{label(key)} is marked {state.words}")
            for key, state in marks.items()
        }
        self._of_task: dict[str, list[_End]] = {}
        self._choosing: set[str] = set()  # the branches that may run again
        self._at_the_mercy: dict[str, str] = {}  # the tasks that those may skip, whatever their state

    def decide(self, key: Key) -> Outlook:
        task = self._graph.tasks[key[0]]
        states, before = self._by_rules(key, task)
        why, could_run = self._why(key, task, states, before)
        for state, doubt in (*self._by_choice(key), *self._by_mapping(key, task)):
            why = doubt if states == {RUNS} else why
            states |= {state}
        if RUNS in states and (obstacle := self._obstacle(task)):
            states, why = states - {RUNS} | {NEVER_ENDS}, obstacle
        self._ends[key] = _End(states, why, True, could_run)
        if RUNS not in states:
            return Outlook(Fate.SKIPPED if states == {State.SKIPPED} else Fate.BLOCKED, why, could_run)
        if task.task_id in self._graph.choosers and task.task_id not in self._choosing:
            self._choosing.add(task.task_id)
            doubt = f"{task.task_id} chooses what runs"
            self._at_the_mercy |= dict.fromkeys(self._graph.choosers[task.task_id], doubt)
        return Outlook(Fate.RUNS) if states == {RUNS} else Outlook(Fate.MAYBE, why)

    def _by_rules(self, key: Key, task: Task) -> tuple[States, list[_End]]:
        """The possible ends, and the ends before it that they come from."""
        graph, parents = self._graph, self._graph.parents[task.task_id]
        checks = [(task.trigger_rule, parents)]
        if task.task_id in graph.teardowns:
            checks = [("one_success", sorted(graph.setups.intersection(parents))), ("all_done", parents)]
        elif graph.setups and task.trigger_rule != "always":
            checks.append(("all_success", [s for s in graph.setups_of(task.task_id) if s not in parents]))
        verdicts = []
        before: list[_End] = []
        for rule, tasks in checks:
            ends = self._before(key, tasks)
            standing = frozenset(state for end in ends if not end.is_foreseen for state in end.states)
            verdicts.append(possible_verdicts(rule, standing, tuple(e.states for e in ends if e.is_foreseen)))
            before += ends if verdicts[-1] != {RUNS} else ()
        states = frozenset().union(*verdicts)
        return (states if all(RUNS in each for each in verdicts) else states - {RUNS}), before

    def _why(self, key: Key, task: Task, states: States, before: list[_End]) -> tuple[str, bool]:
        if states == {RUNS}:
            return f"{label(key)} succeeds", True
        if RUNS in states:
            open_end = max(before, key=lambda end: (len(end.states) > 1, RUNS in end.states))
            return open_end.why if RUNS in open_end.states else "the scheduler's timing decides", True
        if task.trigger_rule in ON_FAILURE and any(end.could_run for end in before):
            return f"{task.task_id} runs only after a failure", True
        alike = states | {State.FAILED} if State.UPSTREAM_FAILED in states else states
        culprit = min(before, key=lambda end: (not end.states <= alike, end.is_foreseen, end.could_run))
        return culprit.why, NEVER_ENDS in states or (culprit.could_run and RUNS not in culprit.states)

    def _by_choice(self, key: Key) -> Iterator[tuple[State, str]]:
        if key[0] in self._at_the_mercy:
            yield State.SKIPPED, self._at_the_mercy[key[0]]
            return
        branches = self._graph.choosers.keys() & self._graph.parents[key[0]]
        if branches and self._view.state(key) is not State.FAILED and not self._has_result(key):
            # A branch's choice is kept in an XCom, which only a rerun of the branch replaces.
            for parent in branches:
                if any(
                    row.try_number and row.state is not State.FAILED for row in self._view.of(parent).values()
                ):
                    yield State.SKIPPED, f"{key[0]} runs only if {parent} chose it"

    def _by_mapping(self, key: Key, task: Task) -> Iterator[tuple[State, str]]:
        """The API does not say which task, if any, a task is mapped over. That one must leave a result."""
        view, sources = self._view, self._view.sources_of(task.task_id)
        is_patient = task.trigger_rule not in EAGER
        for source in sources:
            if self._graph.tasks[source].operator in _WITHOUT_RESULT:
                continue
            doubt = f"{task.task_id} may be mapped over {source}, which"
            ends = self._before(key, [source])
            for state in sorted(frozenset().union(*(end.states for end in ends)) - {RUNS}):
                blocked = State.SKIPPED if state is State.SKIPPED else State.UPSTREAM_FAILED
                yield blocked, f"{doubt} may have no result"
            if any(end.is_foreseen for end in ends):
                if not is_patient:
                    yield State.UPSTREAM_FAILED, f"{doubt} it does not wait for"
            elif view.get((source, -1)) or (source, -1) in self._marks:
                if not self._has_result((source, -1)) and (key[1] < 0 or (source, -1) in self._marks):
                    yield State.UPSTREAM_FAILED, f"{doubt} has a mark but no result"
                elif key[1] < 0 and view.state(key) in {State.SKIPPED, State.UPSTREAM_FAILED}:
                    yield view.state(key), f"{doubt} gave it no items before"

    def _has_result(self, key: Key) -> bool:
        row = self._view.get(key)
        return row is not None and row.state is State.SUCCESS and row.try_number > 0

    def _before(self, key: Key, tasks: Iterable[str]) -> list[_End]:
        ends = []
        for task in tasks:
            if not self._view.are_in_step(task, key[0]):
                ends += self._all_of(task)
            elif key[1] >= 0 and self._view.get((task, key[1])):
                ends.append(self._end((task, key[1])))
            else:
                # Each index will follow its own, and one of the two tasks has none yet.
                each = self._all_of(task)
                states = frozenset().union(*(end.states for end in each))
                worst = max(each, key=lambda end: end.states != {RUNS}, default=None)
                ends += [_End(states, worst.why, True, worst.could_run)] if worst else []
        return [end for end in ends if State.REMOVED not in end.states]

    def _all_of(self, task: str) -> list[_End]:
        """Its different ends. An open one is repeated, since each index may end its own way."""
        if task not in self._of_task:
            ends = map(self._end, reversed(self._view.keys(task)))
            kinds = list({(end.states, end.is_foreseen): end for end in ends}.values())
            if self._view.is_mapped(task):
                kinds += [end for end in kinds for _ in range(len(end.states) - 1)]
            absent = _End(frozenset({NEVER_ENDS}), f"this run has no {task}", True)
            self._of_task[task] = kinds or [absent]
        return self._of_task[task]

    def _end(self, key: Key) -> _End:
        end, state = self._ends.get(key), self._view.state(key)
        if end is None and state not in ENDED:
            end = _End(frozenset({RUNS}), f"{label(key)} succeeds", True, True)
        elif end is None:
            end = _End(frozenset({state}), f"{label(key)} {stands(state)}")
        if key[0] in self._at_the_mercy and State.SKIPPED not in end.states:
            return _End(end.states | {State.SKIPPED}, self._at_the_mercy[key[0]], True, end.could_run)
        return end
