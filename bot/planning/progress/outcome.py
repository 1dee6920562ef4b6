"""How a step's tasks ended, compared with what the card said."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from bot.model.case import Ending, StepState
from bot.model.dag import ENDED, FAILED, Key, Run, State, TaskInstance, label
from bot.model.journal import Evidence
from bot.model.names import some
from bot.model.plan import Effect, PlannedRun, PlannedTask


class Listing:
    """Which instances of a run the card listed. A mapped task's new indexes count with the task."""

    def __init__(self, planned: PlannedRun, evidence: Evidence) -> None:
        self.tasks = {task.key: task for task in planned.tasks}
        self._by_id = {task.task_id: task for task in planned.tasks}
        self._before = {(seen.task_id, seen.map_index): seen for seen in evidence.tasks}
        self._was_active = evidence.run_was_active

    def of(self, key: Key) -> PlannedTask | None:
        is_new = key not in self._before or self._before[key].state is State.REMOVED
        return self.tasks.get(key) or (self._by_id.get(key[0]) if is_new else None)

    def endings(self, run: Run, date: datetime, rows: Iterable[TaskInstance]) -> list[Ending]:
        found = []
        for row in rows:
            task, seen = self.of(row.key), self._before.get(row.key)
            is_marked = task is not None and task.becomes is row.state
            is_new_try = row.try_number > (seen.try_number if seen else 0)
            has_run = is_new_try and not is_marked and row.state in {State.SUCCESS, State.FAILED}
            is_listed = task is not None and task.effect is not Effect.PLACEHOLDER
            was_under_way = self._was_active and (seen is None or seen.state not in ENDED)
            if (is_listed and row.state is not State.REMOVED) or (has_run and not was_under_way):
                ending = Ending(run.run_id, date, *row.key, row.state, row.try_number, has_run, is_listed)
                found.append(ending)
        places = {name: place for place, name in enumerate(self._by_id)}
        return sorted(found, key=lambda each: (places.get(each.task_id, len(places)), each.map_index))


def judged(listing: Listing, endings: Sequence[Ending], runs: Sequence[Run]) -> tuple[StepState, str | None]:
    listed = [(each, listing.of((each.task_id, each.map_index))) for each in endings if each.is_listed]
    if not listed:
        return StepState.FAILED, "The run has none of the planned tasks, so nothing ran."
    names = {each.task_id for each, _ in listed}
    absent = [
        t.task_id for t in listing.tasks.values() if t.state is None and t.may_run and t.task_id not in names
    ]
    unfinished = [label((each.task_id, each.map_index)) for each, _ in listed if each.state not in ENDED]
    if unfinished or absent:
        return StepState.FAILED, f"The run ended without running {some([*unfinished, *absent])}."
    if any(each.state in FAILED and not (task and task.becomes is each.state) for each, task in listed):
        return StepState.FAILED, None
    if undone := [each.task_id for each, task in listed if task and task.becomes not in {None, each.state}]:
        return StepState.FAILED, f"{some(undone)} did not keep its mark."
    is_wanted = any(task.becomes is State.FAILED for task in listing.tasks.values())
    if not is_wanted and any(run.state is State.FAILED for run in runs):
        return StepState.SUCCEEDED, "The run is still failed, because of tasks outside this plan."
    return StepState.SUCCEEDED, None
