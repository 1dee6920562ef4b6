"""What the scheduler will do with a run once it is reopened. Airflow's dry run lists only what is cleared."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from bot.model.dag import ENDED, Key, State, Task, label
from bot.model.plan import Fate
from bot.planning.select import in_order
from bot.planning.trigger_rules import NEVER_ENDS, ON_FAILURE, verdict
from bot.planning.view import RunView

_CHOOSERS = ("Branch", "ShortCircuit", "LatestOnly")

Obstacle = Callable[[Task], str | None]  # what outside the run keeps a task waiting


@dataclass(frozen=True)
class Outlook:
    fate: Fate
    cause: str | None = None
    could_run: bool = True  # if a task fails again, or what it waits for is mended


@dataclass(frozen=True)
class _End:
    """The state that an instance is expected to end in."""

    state: State
    root: str  # what is behind that: "extract failed"
    is_foreseen: bool = False  # it is not in that state yet
    doubt: str | None = None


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
    stateless = (key for task in unsure for key in view.keys(task) if view.state(key) is State.NONE)
    scheduler = _Scheduler(view, marks, obstacle)
    return {key: scheduler.decide(key) for key in in_order(graph, {*cleared, *stateless} - marks.keys())}


class _Scheduler:
    def __init__(self, view: RunView, marks: Mapping[Key, State], obstacle: Obstacle) -> None:
        self._view = view
        self._graph = view.graph
        self._obstacle = obstacle
        self._ends = {
            key: _End(state, f"{label(key)} is marked {state.words}") for key, state in marks.items()
        }
        self._of_task: dict[str, list[_End]] = {}

    def decide(self, key: Key) -> Outlook:
        task = self._graph.tasks[key[0]]
        before = self._before(key, self._graph.parents[task.task_id])
        state, behind = self._verdict(key, task, before)
        if state is State.SUCCESS and (obstacle := self._obstacle(task)):
            state, behind = NEVER_ENDS, _End(NEVER_ENDS, obstacle)
        doubts = (end.doubt for end in before if end.doubt)
        is_sure = behind is not None and behind.doubt is None and task.trigger_rule == "all_success"
        doubt = None if is_sure else next(doubts, None)
        if state is State.SUCCESS:
            chooses = f"{task.task_id} chooses what runs" if _chooses(task) else None
            self._ends[key] = _End(state, f"{label(key)} succeeds", True, doubt or chooses)
            return Outlook(Fate.MAYBE, doubt) if doubt else Outlook(Fate.RUNS)
        assert behind is not None
        self._ends[key] = _End(state, behind.root, True, doubt)
        if doubt:
            return Outlook(Fate.MAYBE, doubt)
        awaits_failure = task.trigger_rule in ON_FAILURE and any(end.is_foreseen for end in before)
        cause = "it runs only after a failure" if awaits_failure else behind.root
        fate = Fate.SKIPPED if state is State.SKIPPED else Fate.BLOCKED
        return Outlook(fate, cause, could_run=awaits_failure or state is NEVER_ENDS)

    def _verdict(self, key: Key, task: Task, before: list[_End]) -> tuple[State, _End | None]:
        graph, parents = self._graph, self._graph.parents[task.task_id]
        if self._view.state(key) is State.SKIPPED:
            for parent in parents:
                # The choice is kept in an XCom, which only a rerun of the chooser replaces.
                ends = self._before(key, [parent])
                if _chooses(graph.tasks[parent]) and any(_stands(end, State.SUCCESS) for end in ends):
                    return State.SKIPPED, _End(State.SKIPPED, f"{parent} did not choose it")
        checks = [(task.trigger_rule, before)]
        if task.task_id in graph.teardowns:
            checks = [
                ("one_success", self._before(key, graph.setups.intersection(parents))),
                ("all_done", before),
            ]
        elif task.trigger_rule != "always":
            farther = [setup for setup in graph.setups_of(task.task_id) if setup not in parents]
            checks.insert(0, ("all_success", self._before(key, farther)))
        for rule, ends in checks:
            # The scheduler acts on the states that are there before it sees those that will come.
            standing = {end.state for end in ends if not end.is_foreseen} | {NEVER_ENDS}
            state = verdict(rule, standing)
            state = verdict(rule, {end.state for end in ends}) if state is NEVER_ENDS else state
            if state is not State.SUCCESS:
                return state, _culprit(ends, state)
        return State.SUCCESS, None

    def _before(self, key: Key, tasks: Iterable[str]) -> list[_End]:
        ends = []
        for task in tasks:
            if key[1] >= 0 and self._view.are_in_step(task, key[0]):
                ends.append(self._end((task, key[1])))
                continue
            if task not in self._of_task:
                keys = self._view.keys(task)
                each = {
                    (end.state, end.is_foreseen, end.doubt): end for end in map(self._end, reversed(keys))
                }
                absent = [] if self._view.of(task) else [_End(NEVER_ENDS, f"this run has no {task}")]
                self._of_task[task] = list(each.values()) or absent
            ends += self._of_task[task]
        return [end for end in ends if end.state is not State.REMOVED]

    def _end(self, key: Key) -> _End:
        if key in self._ends:
            return self._ends[key]
        state = self._view.state(key)
        if state not in ENDED:
            return _End(State.SUCCESS, f"{label(key)} succeeds", is_foreseen=True)
        words = {State.FAILED: "failed", State.SUCCESS: "succeeded"}.get(state, f"is {state.words}")
        return _End(state, f"{label(key)} {words}")


def _chooses(task: Task) -> bool:
    return any(word in task.operator for word in _CHOOSERS)


def _stands(end: _End, state: State) -> bool:
    return end.state is state and not end.is_foreseen


def _culprit(ends: list[_End], state: State) -> _End:
    alike = {state, State.FAILED} if state is State.UPSTREAM_FAILED else {state}
    return min(ends, key=lambda end: (end.state not in alike, end.doubt is not None, end.is_foreseen))
