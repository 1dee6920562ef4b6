"""One step in the loop's hands, and the terms in which each kind of step describes itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from bot.airflow.api import Airflow
from bot.config.settings import Rule
from bot.model.case import Case
from bot.model.dag import Dag, Run, Task
from bot.model.plan import Kind, Step
from bot.planning.scheduler.graph import Graph
from bot.work.reading import read_graph


class LeaveAlone(Exception):
    """Airflow is no longer as the card showed it. The message says how."""


class NotYet(Exception):
    """The step waits, unwritten. The message says for what."""

    def __init__(self, message: str, *, needs_a_person: bool = False) -> None:
        super().__init__(message)
        self.needs_a_person = needs_a_person


@dataclass(frozen=True)
class Write:
    what: str  # for the audit trail
    send: Callable[[], None]
    has_happened: Callable[[], bool | None]  # None: partly, or the evidence cannot say
    is_repeatable: bool = False  # sending it again does only what is still to do
    is_optional: bool = False
    undoes_pause: bool = False
    recheck: Callable[[], None] | None = None  # if it starts work in mid-step; Stop then keeps it back too
    leaves: str | None = None  # what a person must see to if it fails; None if giving up is safe


@dataclass
class Sight:
    """What one pass of the loop has read of an Airflow, so that its steps do not each read it again."""

    airflow: Airflow
    dags: dict[str, Dag | None] = field(default_factory=dict)
    _tasks: dict[str, list[Task]] = field(default_factory=dict)
    _graphs: dict[str, Graph] = field(default_factory=dict)

    def dag(self, dag_id: str) -> Dag | None:
        if dag_id not in self.dags:
            self.dags[dag_id] = self.airflow.dag(dag_id)
        return self.dags[dag_id]

    def tasks(self, dag_id: str) -> list[Task]:
        if dag_id not in self._tasks:
            self._tasks[dag_id] = self.airflow.tasks(dag_id)
        return self._tasks[dag_id]

    def graph(self, run: Run) -> Graph:
        """What a clear adds can differ from run to run, so a DAG with setups is asked about each."""
        known = self._graphs.get(run.dag_id)
        if known is None or known.setups or known.teardowns:
            self._graphs[run.dag_id] = read_graph(self.airflow, self.tasks(run.dag_id), run)
        return self._graphs[run.dag_id]


@dataclass(frozen=True)
class Job:
    case: Case
    number: int
    sight: Sight
    rule: Rule | None

    @property
    def airflow(self) -> Airflow:
        return self.sight.airflow

    @property
    def step(self) -> Step:
        return self.case.plan.steps[self.number]

    @property
    def own_run_id(self) -> str:
        """For a manual run. An id of our choosing makes its creation safe to repeat."""
        return f"rerun-bot__{self.case.id}_{self.number}"

    def date(self, moment: datetime) -> str:
        return self.case.plan.zones[self.step.dag_id].date_of(moment)

    @property
    def where(self) -> str:
        ends = [self.date(run.date) for run in (*self.step.runs[:1], *self.step.runs[-1:])]
        return f"{self.step.dag_id} {' to '.join(dict.fromkeys(ends))}".strip()

    def runs(self) -> list[Run]:
        """The step's runs as they are now; those that exist."""
        step, first = self.step, self.step.runs[0]
        if run_id := self.own_run_id if step.kind is Kind.TRIGGER else first.run_id:
            return list(filter(None, [self.airflow.run(step.dag_id, run_id)]))
        dates = {run.date for run in step.runs}
        found = self.airflow.runs(step.dag_id, first.date, step.runs[-1].date)
        return [run for run in found if run.is_dated and run.date in dates]
