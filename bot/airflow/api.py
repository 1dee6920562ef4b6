"""What the bot asks of an Airflow, whichever REST version it speaks.

A list is complete or an error is raised. An empty collection selects nothing, and only None means
"no filter". Reads are retried; a write is sent once.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from bot.model.abilities import Abilities
from bot.model.dag import Backfill, Dag, DagSummary, History, Link, Log, Run, State, Task, TaskInstance, Tick


class Airflow(ABC):
    abilities: Abilities

    @abstractmethod
    def dags(self) -> list[DagSummary]:
        """Every active DAG."""

    @abstractmethod
    def dag(self, dag_id: str) -> Dag | None: ...

    @abstractmethod
    def tasks(self, dag_id: str) -> list[Task]:
        """The tasks of the DAG's current code."""

    @abstractmethod
    def has_intervals(self, dag: Dag) -> bool:
        """Whether a tick covers the period after it (a data-interval timetable) or only its instant."""

    @abstractmethod
    def run(self, dag_id: str, run_id: str) -> Run | None: ...

    @abstractmethod
    def runs(
        self,
        dag_id: str,
        first: datetime | None = None,
        last: datetime | None = None,
        *,
        states: Collection[State] | None = None,
        most: int | None = None,
        with_undated: bool = True,
    ) -> list[Run]:
        """The runs whose `date` is in first..last, oldest first. TooMany past `most`.

        Undated runs cost a call or two, which `with_undated=False` saves where a DAG has none.
        """

    @abstractmethod
    def troubled_runs(
        self, dag_id: str, first: datetime | None, last: datetime | None, *, most: int, with_undated: bool
    ) -> list[Run]:
        """As `runs`, but it may leave out those that succeeded with no failed task."""

    @abstractmethod
    def active_runs(self, dag_ids: Collection[str]) -> list[Run]:
        """Those that are queued or running."""

    @abstractmethod
    def histories(self, dag_ids: Collection[str], count: int) -> dict[str, History]:
        """Up to `count` runs of each DAG, in a few calls for each hundred DAGs."""

    @abstractmethod
    def runs_before(self, dag_id: str, moment: datetime | None, count: int) -> list[Run]:
        """The newest runs whose `date` is at or before the moment (None: any), newest first."""

    @abstractmethod
    def runs_after(self, dag_id: str, moment: datetime, count: int) -> list[Run]:
        """The oldest runs whose `date` is at or after the moment, oldest first."""

    @abstractmethod
    def task_instances(
        self,
        dag_ids: Collection[str] | None,
        run_ids: Collection[str] | None = None,
        *,
        task_ids: Collection[str] | None = None,
        states: Collection[State] | None = None,
        ended: tuple[datetime, datetime] | None = None,
        most: int | None = None,
    ) -> list[TaskInstance]:
        """Those that pass every filter, in no order. TooMany past `most`."""

    @abstractmethod
    def has_one_each(self, dag_id: str, run_ids: Collection[str], task_ids: Collection[str]) -> bool:
        """Whether a count proves that each run has exactly one, unmapped, instance of each task."""

    @abstractmethod
    def cleared_with(self, dag_id: str, run_id: str, task_ids: Collection[str]) -> set[str]:
        """The setups and teardowns of these, by a dry run. With Abilities.omits_setups, also what follows."""

    @abstractmethod
    def is_expanded(self, dag_id: str, task_id: str) -> bool:
        """Whether the task gets indexes. The task list does not say so of one in a mapped group."""

    @abstractmethod
    def ever_succeeded(self, task: TaskInstance) -> bool | None:
        """Whether any try succeeded; None where this server cannot tell."""

    @abstractmethod
    def log(self, task: TaskInstance, try_number: int, lines: int) -> Log:
        """The error and the last lines of one try, in bounded memory. NotFound for an unknown try."""

    @abstractmethod
    def full_pools(self) -> set[str]:
        """The pools with no open slot."""

    @abstractmethod
    def asset_links(self, dag_ids: Collection[str]) -> list[Link]:
        """The DAGs that these DAGs' assets schedule."""

    @abstractmethod
    def operator_links(self, dag_id: str, tasks: Sequence[Task]) -> list[Link]:
        """Where this DAG's trigger operators and markers lead, as far as Airflow reveals it."""

    @abstractmethod
    def sensor_links(self) -> list[Link]:
        """Which DAGs wait for which through a sensor, over all DAGs, as far as Airflow reveals it."""

    @abstractmethod
    def ticks(self, dag_id: str, first: datetime, last: datetime) -> list[datetime] | None:
        """The schedule's past logical dates in first..last, as Airflow lists them; None where it cannot.

        Dates with a queued or running run are left out, and a timedelta schedule starts at `first`.
        """

    @abstractmethod
    def backfills(self, dag_id: str) -> list[Backfill]:
        """Oldest first; none without Abilities.has_backfills."""

    @abstractmethod
    def ui_link(self, dag_id: str, run_id: str | None = None) -> str:
        """The page of a DAG or run in Airflow's UI."""

    @abstractmethod
    def missing_permissions(self) -> list[str]:
        """What the bot's role lacks, such as "can edit on DAGs". Changes nothing; Denied for a bad login."""

    @abstractmethod
    def clear(self, tasks: Sequence[TaskInstance], *, note: str | None, original_version: bool) -> None:
        """Clear these task instances of one run in one call, and re-queue the run.

        Some versions add setups and teardowns themselves, so they must be among the tasks. Without
        Abilities.clears_one_index, the tasks must be every instance of their task ids, or every failed one.
        `note` is sent only with Abilities.notes_on_clear.
        """

    @abstractmethod
    def mark(self, tasks: Sequence[TaskInstance], state: State, *, note: str | None) -> None:
        """Set the state of task instances of one DAG, in the order given. Not atomic.

        Airflow also clears the failed tasks after each. A note is set before the state, or with it.
        """

    @abstractmethod
    def requeue(self, dag_id: str, run_id: str) -> None:
        """Hand a finished run back to the scheduler, changing none of its tasks."""

    @abstractmethod
    def set_run_note(self, dag_id: str, run_id: str, note: str) -> None: ...

    @abstractmethod
    def set_paused(self, dag_id: str, paused: bool) -> None: ...

    @abstractmethod
    def create_run(
        self, dag_id: str, run_id: str, tick: Tick | None, *, conf: Mapping[str, Any] | None, note: str
    ) -> None:
        """One manual run; with no tick, for now. Conflict where the id or the date is taken."""

    @abstractmethod
    def create_backfill(
        self,
        dag_id: str,
        first: datetime,
        last: datetime,
        *,
        conf: Mapping[str, Any] | None,
        max_active_runs: int,
        backwards: bool,
        depends_on_past: bool,
    ) -> None:
        """Create the missing runs of first..last. Conflict while the DAG has another backfill.

        With `depends_on_past` Airflow insists on reprocessing failed runs, so the range must hold no run.
        """

    @abstractmethod
    def set_backfill_paused(self, backfill_id: int, paused: bool) -> None: ...
