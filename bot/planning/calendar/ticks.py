"""A schedule's dates, worked out as the scheduler does, where Airflow cannot list them itself."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from croniter import croniter

from bot.model.dag import Run, Schedule
from bot.planning.calendar.dates import JIFFY

SAMPLE = 24  # so many ticks, spread over a range, tell the zones apart as well as all would


def ticks_among(runs: Iterable[Run]) -> list[datetime]:
    return [run.date for run in runs if run.is_tick]


def sample(ticks: list[datetime]) -> list[datetime]:
    return ticks[:: len(ticks) // SAMPLE + 1]


def is_plain(schedule: Schedule) -> bool:
    return schedule.cron is not None or schedule.every is not None


@lru_cache(maxsize=256)
def _clock_of(cron: str) -> tuple[Collection[object], Collection[object]]:
    """The minutes and the hours in which it fires."""
    minutes, hours, *_ = croniter.expand(cron)[0]
    return range(60) if minutes == ["*"] else minutes, range(24) if hours == ["*"] else hours


def is_hourly(cron: str) -> bool:
    """Whether it fires in every hour, so that it looks the same from every zone."""
    return len(_clock_of(cron)[1]) == 24


@lru_cache(maxsize=4096)
def fires_at(cron: str, wall_clock: datetime) -> bool:
    minutes, hours = _clock_of(cron)
    if wall_clock.minute not in minutes or wall_clock.hour not in hours:  # this spares most zones a search
        return False
    return bool(croniter(cron, wall_clock - timedelta(seconds=1)).get_next(datetime) == wall_clock)


def ticks_from(schedule: Schedule, zone: tzinfo, first: datetime, anchor: datetime) -> Iterator[datetime]:
    """A plain schedule's dates from `first` on, without end. A timedelta's pass through `anchor`."""
    if schedule.every is not None:
        tick = first + (anchor - first) % schedule.every
        while True:
            yield tick
            tick += schedule.every
    assert schedule.cron is not None
    cron, by_the_hour = croniter(schedule.cron), is_hourly(schedule.cron)
    tick = (first - JIFFY).replace(microsecond=0)
    while True:
        clock = tick.astimezone(zone).replace(tzinfo=None, fold=0)
        following: datetime = cron.get_next(datetime, start_time=clock)
        if by_the_hour:
            tick += following - clock
        else:
            # A skipped time fires an hour later, and a doubled one the second time.
            tick = max(following.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        yield tick


def tick_after(schedule: Schedule, zone: tzinfo, moment: datetime) -> datetime | None:
    return next(ticks_from(schedule, zone, moment + JIFFY, moment)) if is_plain(schedule) else None
