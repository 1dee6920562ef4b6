"""What one Airflow can do. Code asks for an ability, never for a version number."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Abilities:
    version: str
    reports_dag_zone: bool  # otherwise the API gives the server's zone as the DAG's
    clears_one_index: bool  # otherwise a clear takes every index of a task, or every failed one
    clears_by_id: bool  # a compare-and-swap, which adds no setup or teardown
    omits_setups: bool  # a clear adds setups and teardowns only if it also takes what is downstream
    clears_running: bool  # a cleared running task really restarts
    notes_on_clear: bool
    has_task_ids: bool  # task instances have an id that a clear changes
    has_backfills: bool  # Airflow's own: they list ticks and work outside start_date..end_date
    restarts_backfill_runs: bool
    sets_interval: bool  # a created run takes the data interval that it is given
    marks_skipped: bool
    marks_in_bulk: bool  # otherwise the scheduler can act between one mark and the next
    clears_follow_markers: bool  # a clear of an ExternalTaskMarker also clears in the other DAG
    marks_follow_markers: bool  # a mark that clears an ExternalTaskMarker also clears in the other DAG
    keeps_versions: bool  # a rerun can choose between the original and the current code
    lists_tries: bool
    has_undated_runs: bool
