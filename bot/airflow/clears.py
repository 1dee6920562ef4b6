"""The body of a clear. Every field is explicit, since Airflow's defaults widen or narrow it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from bot.airflow.errors import Conflict
from bot.airflow.http.client import Json
from bot.airflow.versions import Version
from bot.model.dag import ACTIVE, FAILED, State, TaskInstance
from bot.model.names import some

WIDENING = ("include_upstream", "include_downstream", "include_past", "include_future")
_NARROWING = ("only_failed", "only_running")
_INTO_OTHER_DAGS = ("include_subdags", "include_parentdag")  # Airflow 2 would follow an ExternalTaskMarker


@dataclass(frozen=True)
class Clears:
    name: str
    version: Version
    read: Callable[[str, str, Collection[str]], list[TaskInstance]]  # a run's instances of these tasks

    def trial(self, run_id: str, task_ids: Collection[str]) -> Json:
        below = {"include_downstream": self.version.abilities.omits_setups}
        return self._body(run_id, dry_run=True) | {"task_ids": sorted(task_ids)} | below

    def real(self, tasks: Sequence[TaskInstance], note: str | None, original_version: bool) -> Json:
        [(_, run_id)] = {(task.dag_id, task.run_id) for task in tasks}
        body, abilities = self._body(run_id, dry_run=False) | self._selection(tasks), self.version.abilities
        if abilities.notes_on_clear:
            body["note"] = note
        if abilities.keeps_versions:
            body["run_on_latest_version"] = not original_version
        if self.version.features.guards_running:
            body["prevent_running_task"] = all(task.state not in ACTIVE for task in tasks)
        return body

    def _body(self, run_id: str, *, dry_run: bool) -> Json:
        switches = WIDENING + _NARROWING + (_INTO_OTHER_DAGS if self.version.rest == "v1" else ())
        always = {"dry_run": dry_run, "dag_run_id": run_id, "reset_dag_runs": True}
        return dict.fromkeys(switches, False) | always

    def _selection(self, tasks: Sequence[TaskInstance]) -> Json:
        if self.version.abilities.clears_by_id:
            return {
                "task_instance_ids": [task.id for task in tasks],
                "whole_expansion_ids": [],
                "include_later_loop_iterations": False,
                "keep_task_state": False,
            }
        if self.version.abilities.clears_one_index:
            return {"task_ids": [list(task.key) for task in tasks]}
        task_ids, wanted = sorted({task.task_id for task in tasks}), {task.key for task in tasks}
        if all(task.map_index < 0 for task in tasks):
            return {"task_ids": task_ids}
        # A task id means all its indexes, so the only two sets that can be named are checked, never assumed.
        present = self.read(tasks[0].dag_id, tasks[0].run_id, task_ids)
        if wanted == {task.key for task in present if task.state in FAILED}:
            return {"task_ids": task_ids, "only_failed": True}
        idle = {State.NONE, State.REMOVED}  # the plan lists these apart: they have no result to lose
        if wanted == {task.key for task in present if task.key in wanted or task.state not in idle}:
            return {"task_ids": task_ids}
        raise Conflict(
            f"{self.name} can clear every index of {some(task_ids)}, or every failed one, and "
            "this is neither. Nothing was cleared. Ask for the whole task, or for its failed indexes."
        )
