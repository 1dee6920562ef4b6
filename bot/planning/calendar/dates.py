"""WHEN as instants, given a zone."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from bot.model.request import Offer, Refusal, Request
from bot.model.when import NO_DAY, Day, DaysAgo, Instant, Month, Point, Recent, Span, When
from bot.model.zone import offset_at, zone_named

EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)
JIFFY = timedelta(microseconds=1)


class Window(NamedTuple):
    """Both ends are inside. EARLIEST and LATEST stand for open ends."""

    first: datetime
    last: datetime

    def holds(self, moment: datetime) -> bool:
        return self.first <= moment <= self.last

    @property
    def bounds(self) -> tuple[datetime | None, datetime | None]:
        """With None for an open end."""
        return None if self.first == EARLIEST else self.first, None if self.last == LATEST else self.last


def points(when: When) -> list[Point]:
    return [point for part in when if isinstance(part, Span) for point in (part.first, part.last) if point]


def is_zoned(point: Point) -> bool:
    return isinstance(point, Instant) and point.at.tzinfo is not None


def needs_zone(when: When) -> bool:
    return not all(map(is_zoned, points(when)))


def windows(when: When, zone: tzinfo, now: datetime) -> tuple[Window, ...]:
    """One for each span and `3d`. Run ids and `latest` are not dates."""
    found = []
    for part in when:
        if isinstance(part, Recent):
            found.append(Window(now - min(part.length, now - EARLIEST), now))
        elif isinstance(part, Span):
            first = _extent(part.first, zone, now).first if part.first else EARLIEST
            found.append(Window(first, _extent(part.last, zone, now).last if part.last else LATEST))
    return tuple(found)


def opened(found: Iterable[Window], *, past: bool, future: bool) -> tuple[Window, ...]:
    return tuple(Window(EARLIEST if past else first, LATEST if future else last) for first, last in found)


def merged(found: Iterable[Window]) -> list[Window]:
    joined: list[Window] = []
    for window in sorted(found):
        if joined and window.first <= joined[-1].last + JIFFY:
            joined[-1] = Window(joined[-1].first, max(joined[-1].last, window.last))
        else:
            joined.append(window)
    return joined


def failure_window(request: Request, zone: tzinfo, now: datetime) -> Window | None:
    """When the failures happened. Bare times mean the last time that the clock showed the first of them."""
    if request.failed_since is not None:
        return windows((Recent(request.failed_since),), zone, now)[0]
    if request.failed_between is None:
        return None
    first, last = request.failed_between.first, request.failed_between.last
    if isinstance(first, Instant) and first.at.date() == NO_DAY:
        local = now.astimezone(first.at.tzinfo or zone)
        day = local.date() - timedelta(days=first.at.time() > local.time())
        first = Instant(datetime.combine(day, first.at.timetz()))
    if isinstance(last, Instant) and last.at.date() == NO_DAY:
        start = (_extent(first, zone, now).first if first else now - timedelta(days=1)).astimezone(
            last.at.tzinfo or zone
        )
        day = start.date() + timedelta(days=last.at.time() < start.time())
        last = Instant(datetime.combine(day, last.at.timetz()))
    return windows((Span(first, last),), zone, now)[0]


def refuse_unclear(request: Request, zone: tzinfo, now: datetime) -> None:
    """What only a zone can show: a time that the clocks pass twice, and a range that is reversed."""
    for point in points(request.when):
        if isinstance(point, Instant) and point.at.tzinfo is None:
            one, other = (point.at.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
            if one < other:
                offsets = [offset_at(zone, each) for each in (one, other)]
                raise Refusal(
                    f"The clocks show {point.at:%Y-%m-%d %H:%M} twice that night. Which one do you mean?",
                    *(Offer(f"UTC{each}", _with_offset(request, point, each)) for each in offsets),
                )
    if any(first > last for first, last in windows(request.when, zone, now)):
        raise Refusal("That range ends before it starts. Put the earlier date first.")


def _with_offset(request: Request, point: Instant, offset: str) -> Request:
    exact = Instant(point.at.replace(tzinfo=zone_named(offset)))
    when = (
        Span(exact if part.first == point else part.first, exact if part.last == point else part.last)
        if isinstance(part, Span)
        else part
        for part in request.when
    )
    return replace(request, when=tuple(when))


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _extent(point: Point, zone: tzinfo, now: datetime) -> Window:
    match point:
        case Instant(at):
            # Airflow's UI shows a manual run's date without its fraction of a second.
            start = at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC)
            return Window(start, start if at.microsecond else start + timedelta(seconds=1) - JIFFY)
        case Month(year, month):
            first, after = date(year, month, 1), date(year + month // 12, month % 12 + 1, 1)
        case Day(first):
            after = first + timedelta(days=1)
        case DaysAgo(days):
            first = now.astimezone(zone).date() - timedelta(days=days)
            after = first + timedelta(days=1)
    return Window(midnight(first, zone), midnight(after, zone) - JIFFY)
