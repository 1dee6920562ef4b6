"""Which zone a DAG's days are in. From 2.8 on Airflow reports the server's zone as the DAG's."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import available_timezones

from bot.model.dag import Dag
from bot.model.request import Offer, Refusal, Request
from bot.model.when import Instant
from bot.model.zone import Zone, offset_at, zone_named
from bot.planning.calendar.dates import is_zoned, points
from bot.planning.calendar.ticks import fires_at, is_hourly

FROM_SCHEDULE = "from the DAG's schedule"
_MOST_READINGS = 8


@dataclass(frozen=True)
class Readings:
    """The zones that the DAG may be in."""

    names: tuple[str, ...]
    source: str
    cron: str | None = None  # set while real ticks can rule some out
    favourite: str | None = None  # breaks a tie

    def narrowed(self, ticks: Iterable[datetime]) -> "Readings":
        """Give the surest first: a tick that fits no zone is from an earlier schedule, and is passed over."""
        names = self.names
        if self.cron is not None:
            for tick in ticks:
                names = _fitting(self.cron, names, tick) or names
        return replace(self, names=names)


def given_zone(request: Request) -> Zone | None:
    spans = (*request.when, *filter(None, [request.failed_between]))
    zoned = (point.at for point in points(spans) if isinstance(point, Instant) and is_zoned(point))
    name = request.tz or next((offset_at(at.tzinfo, at) for at in zoned if at.tzinfo), None)
    return Zone(name, name, "from the command") if name else None


def default_zone(of_entry: str | None, dag: Dag) -> Zone:
    if of_entry:
        return Zone(of_entry, of_entry, "from the bot's config")
    return Zone(dag.reported_zone, dag.reported_zone, "from Airflow")


def readings(
    request: Request, dag: Dag, of_rule: str | None, of_entry: str | None, is_told: bool
) -> Readings:
    """`is_told`: this Airflow reports the DAG's own zone."""
    if given := given_zone(request):
        return Readings((given.name,), given.source, favourite=given.name)
    if of_rule:
        return Readings((of_rule,), "from the DAG's rule", favourite=of_rule)
    default = default_zone(None if is_told else of_entry, dag)
    if dag.schedule.cron is not None and not is_hourly(dag.schedule.cron):
        favourite = default.name if is_told else of_entry
        names = tuple(dict.fromkeys([default.name, *_all_zones()]))
        found = Readings(names, FROM_SCHEDULE, dag.schedule.cron, favourite)
        return found.narrowed([dag.next_tick.logical_date] if dag.next_tick else [])
    start = dag.start_date
    if is_told or start is None or _is_midnight(start, default.name):
        return Readings((default.name,), default.source, favourite=default.name)
    at_midnight = [name for name in _all_zones() if _is_midnight(start, name)]
    return Readings((default.name, *at_midnight), default.source if at_midnight else "")


def of_schedule(dag: Dag, ticks: Iterable[datetime], is_told: bool) -> tuple[str, ...]:
    """The zones that the scheduler may read the DAG's cron in, whichever the command's days are in."""
    if is_told:
        return (dag.reported_zone,)
    coming = [dag.next_tick.logical_date] if dag.next_tick else []
    return Readings(tuple(_all_zones()), FROM_SCHEDULE, dag.schedule.cron).narrowed([*coming, *ticks]).names


def agreed(found: Readings, selects: Callable[[tzinfo], Hashable], moment: datetime) -> Zone | None:
    """The zone, if it is named or all the readings select the same. `moment` is one of the dates shown."""
    if found.favourite in found.names:
        return Zone(found.favourite, found.favourite, found.source)
    if not found.source or len({selects(zone_named(name)) for name in found.names}) > 1:
        return None
    name = found.names[0]
    return Zone(name, offset_at(zone_named(name), moment), found.source)


def for_display(found: Readings, moment: datetime) -> Zone:
    """For a request that names no day, any zone selects the same runs."""
    sure = agreed(found, lambda zone: offset_at(zone, moment), moment)
    return sure or Zone("UTC", "UTC", "the DAG's own is not known")


def question(found: Readings, request: Request, dag: Dag, moment: datetime) -> Refusal:
    """The likeliest readings come first: a start date is usually a midnight, though that proves nothing."""
    names = sorted(found.names, key=lambda name: not (dag.start_date and _is_midnight(dag.start_date, name)))
    offsets = dict.fromkeys(offset_at(zone_named(name), moment) for name in names)
    zones = [Zone(offset, offset, "") for offset in offsets][:_MOST_READINGS]
    return Refusal(
        f"Airflow does not say which zone {dag.dag_id} is in, and the zone decides which runs these dates "
        f"mean. It could be {', '.join(zone.words for zone in zones)} or another. Pick one, or add --tz with "
        "a name such as Asia/Tokyo. To settle it for good, put `timezone: ZONE` on this DAG's rule.",
        *(Offer(zone.words, replace(request, tz=zone.name)) for zone in zones),
    )


@cache
def _all_zones() -> list[str]:
    """Inhabited places only: Etc/GMT+12 would put every zone at +12 in doubt by a day."""
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name and name[:4] != "Etc/")]


def _is_midnight(moment: datetime, name: str) -> bool:
    return moment.astimezone(zone_named(name)).time() == time()


@lru_cache(maxsize=256)  # the DAGs of an outage share a few schedules
def _fitting(cron: str, names: tuple[str, ...], tick: datetime) -> tuple[str, ...]:
    # A tick in the hour that the clocks skip fits only under the offset from before the change.
    moments, plain = (tick, tick - timedelta(hours=2)), tick.replace(tzinfo=None)
    offsets = [[moment.astimezone(zone).utcoffset() for zone in map(zone_named, names)] for moment in moments]
    good = {each for each in set().union(*offsets) if fires_at(cron, plain + (each or timedelta()))}
    return tuple(
        name for name, now, before in zip(names, *offsets, strict=True) if now in good or before in good
    )
