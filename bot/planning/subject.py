"""What a planner is given about one DAG, and what it gives back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.model.abilities import Abilities
from bot.model.dag import Backfill, Dag, Key, Link, Run, State, Tick
from bot.model.names import some
from bot.model.plan import Concern, LeftRun, Notice, PlannedRun, PlannedTask, Step
from bot.model.request import Offer, Request
from bot.model.zone import Zone
from bot.planning.calendar.dates import Window
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import RunView


@dataclass(frozen=True)
class Subject:
    request: Request
    dag: Dag
    graph: Graph
    zone: Zone
    abilities: Abilities
    now: datetime
    pace: int  # the most runs in flight
    views: Sequence[RunView] = ()  # the runs asked for, oldest first
    has_every_run: bool = True  # otherwise those in which nothing failed may be left out
    missing: Sequence[Tick] = ()  # the dates asked for that have no run, oldest first
    windows: Sequence[Window] = ()
    failed_within: Window | None = None
    redo: Mapping[str, frozenset[Key]] = field(default_factory=dict)  # by run id, what a retried plan listed
    protected: frozenset[str] = frozenset()  # task ids
    guarded: frozenset[tuple[str, Key]] = frozenset()  # by run id, the protected instances that must not run
    previous: Mapping[datetime, RunView] = field(default_factory=dict)  # for depends_on_past: the run before
    recent: Sequence[Run] = ()  # newest first
    active: Sequence[Run] = ()  # queued or running
    backfills: Sequence[Backfill] = ()
    links: Sequence[Link] = ()  # from this DAG
    has_companion: bool = False


@dataclass
class Draft:
    """One DAG's part of a plan."""

    subject: Subject
    steps: list[Step] = field(default_factory=list)
    left: list[LeftRun] = field(default_factory=list)
    planned: dict[datetime, PlannedRun] = field(default_factory=dict)
    blockers: set[State] = field(default_factory=set)  # of the unselected tasks before those that cannot run
    _asides: dict[tuple[Concern, str, tuple[Offer, ...]], list[str]] = field(default_factory=dict)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.planned.update((run.date, run) for run in step.runs)

    def tasks(self) -> Iterator[PlannedTask]:
        return (task for step in self.steps for run in step.runs for task in run.tasks)

    def say(self, concern: Concern, text: str, *offers: Offer, about: Iterable[str] = ()) -> None:
        """What is said twice is shown once, with all that it is about in place of `{}`.

        `[it|them]` then follows their number.
        """
        self._asides.setdefault((concern, text, offers), []).extend(about)

    def date(self, moment: datetime) -> str:
        return self.subject.zone.date_of(moment)

    @property
    def notices(self) -> list[Notice]:
        return [
            Notice(concern, _filled(text, about) if about else text, offers)
            for (concern, text, offers), about in self._asides.items()
        ]


def _filled(text: str, about: Sequence[str]) -> str:
    in_number = re.sub(r"\[([\w ]*)\|([\w ]*)\]", r"\1" if len(set(about)) == 1 else r"\2", text)
    return in_number.replace("{}", some(about), 1)
