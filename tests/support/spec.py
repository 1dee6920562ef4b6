"""A test's DAG, described as data. `dag_from_spec.py` builds it inside Airflow."""

from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise, takewhile
from zoneinfo import ZoneInfo

import pendulum
from croniter import croniter

USUAL_END = "2024-12-31"
USUAL_ITEMS = 3


@dataclass
class Task:
    """A dotted name puts it in groups. `options` go to the operator: pool, retries, trigger_rule..."""

    name: str
    after: list[str]
    kind: str
    mapped: int | str | None
    items: int
    follow: list[str] | None
    setup: bool
    teardown: bool | str
    outlets: list[str]
    options: dict


def task(
    name,
    *,
    after=(),
    kind="python",  # or empty, branch, sensor, marker, trigger
    mapped=None,  # a number of indexes, or the task whose result it is mapped over
    items=USUAL_ITEMS,  # how many it returns, if a task is mapped over it
    follow=None,  # a branch's choice
    setup=False,
    teardown=False,  # True, or the name of its setup
    outlets=(),  # asset URIs
    **options,
):
    after = [after] if isinstance(after, str) else list(after)
    return Task(name, after, kind, mapped, items, follow, setup, teardown, list(outlets), options)


@dataclass(frozen=True)
class DagSpec:
    dag_id: str
    parts: tuple  # task(...) values, and chains such as "a >> b, c >> d"
    schedule: str | timedelta | list[str] | None = "@daily"  # a list holds asset URIs
    timetable: str | None = None  # "interval" or "trigger"; by default what the server makes of `schedule`
    zone: str = "UTC"
    start: str | datetime | None = "2024-01-01"
    end: str | datetime | None = ...  # by default USUAL_END if it has ticks, so that it starts no runs itself
    catchup: bool = False
    max_active_runs: int = 16
    timeout: timedelta | None = None
    paused: bool = False
    tags: tuple | list = ()
    owner: str = "airflow"
    params: dict = field(default_factory=dict)  # a dict as value holds Param's arguments
    doc: str | None = None
    mapped_groups: dict = field(default_factory=dict)  # group: as a task's `mapped`

    @cached_property
    def tasks(self):
        """By name, each after all that it depends on."""
        tasks = {p.name: replace(p, after=list(p.after)) for p in self.parts if isinstance(p, Task)}
        for chain in (part for part in self.parts if isinstance(part, str)):
            stages = [[name.strip(" []") for name in stage.split(",")] for stage in chain.split(">>")]
            for before, names in pairwise([[], *stages]):
                for name in names:
                    tasks.setdefault(name, task(name)).after += before
        for each in tasks.values():
            each.after += [name for name in (self.mapping(each), each.teardown) if isinstance(name, str)]
        order = TopologicalSorter({name: each.after for name, each in tasks.items()}).static_order()
        return {name: tasks[name] for name in order}

    def mapped_group(self, each):
        return next((group for group in self.mapped_groups if each.name.startswith(f"{group}.")), None)

    def mapping(self, each):
        return self.mapped_groups.get(self.mapped_group(each), each.mapped)

    @property
    def has_ticks(self):
        return isinstance(self.schedule, str | timedelta) and self.schedule != "@once"

    @property
    def end_date(self):
        usual = USUAL_END if self.has_ticks else None
        return self.instant(usual if self.end is ... else self.end)

    def instant(self, when):
        """Without an offset it is in the DAG's zone."""
        return when and pendulum.parse(when if isinstance(when, str) else when.isoformat(), tz=self.zone)

    def dates(self, when):
        """A day or "DAY..DAY" is each tick in it (midnight, with no schedule); an instant is itself."""
        if when is None:
            return [None]
        if not isinstance(when, str | date):
            return [each for part in when for each in self.dates(part)]
        if isinstance(when, datetime) or ":" in str(when):
            return [self.instant(when)]
        first, _, last = str(when).partition("..")
        return self._ticks(self.instant(first), self.instant(last or first).end_of("day"))

    def interval(self, logical_date, major):
        if logical_date is None:
            return None
        if not self.has_ticks or (self.timetable or ("interval" if major == 2 else "trigger")) == "trigger":
            return logical_date, logical_date
        if isinstance(self.schedule, timedelta):
            return logical_date, logical_date.in_tz("UTC") + self.schedule
        return logical_date, next(self._cron_ticks(logical_date))

    def as_data(self):
        values = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "parts"}
        start, end = (each and each.isoformat() for each in (self.instant(self.start), self.end_date))
        return values | {"start": start, "end": end, "tasks": [asdict(t) for t in self.tasks.values()]}

    def _ticks(self, first, last):
        if self.has_ticks and isinstance(self.schedule, timedelta):
            origin, step = self.instant(self.start).timestamp(), self.schedule.total_seconds()
            numbers = range(
                -int((origin - first.timestamp()) // step), int((last.timestamp() - origin) // step) + 1
            )
            return [pendulum.from_timestamp(origin + number * step) for number in numbers]
        return list(takewhile(lambda tick: tick <= last, self._cron_ticks(first.subtract(seconds=1))))

    def _cron_ticks(self, after):
        """As Airflow does when the clocks change: an hourly cron follows real time, and others the wall."""
        cron = self.schedule if self.has_ticks else "@daily"
        start = datetime.fromtimestamp(after.timestamp(), ZoneInfo(self.zone))
        is_hourly = croniter.expand(cron)[0][1] == ["*"]
        return map(
            self.instant,
            croniter(cron, start if is_hourly else start.replace(tzinfo=None)).all_next(datetime),
        )
