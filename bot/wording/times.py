"""Dates and lengths of time in words."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from bot.model.zone import Zone

_NEXT = {timedelta(hours=1), timedelta(days=1)}


def length(time: timedelta) -> str:
    seconds = max(1, round(time.total_seconds()))
    if seconds < 90:
        return f"{seconds} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours:,} h {minutes} min".removesuffix(" 0 min") if hours else f"{minutes} min"


def days(dates: Sequence[datetime], zone: Zone) -> str:
    """From the first to the last: `1–2 Jun 2024`."""
    first, last = (each.astimezone(zone.tz).date() for each in (min(dates), max(dates)))
    end = f"{last.day} {last:%b %Y}"
    if first == last:
        return end
    if first.year != last.year:
        return f"{first.day} {first:%b %Y} – {end}"
    return f"{first.day}–{end}" if first.month == last.month else f"{first.day} {first:%b} – {end}"


def stretches(dates: Iterable[datetime], zone: Zone) -> list[str]:
    """Exactly these dates. Only three or more hours or days in a row become `first..last`."""
    rows: list[list[datetime]] = []
    for date in sorted(dates):
        wall = [each.astimezone(zone.tz).replace(tzinfo=None) for each in (*(rows or [[]])[-1][-2:], date)]
        gaps = {later - earlier for earlier, later in pairwise(wall)}
        if len(gaps) == 1 and gaps <= _NEXT:
            rows[-1].append(date)
        else:
            rows.append([date])
    words: list[str] = []
    for each in rows:
        is_stretch = len(each) > 2
        words += (
            [f"{zone.date_of(each[0])}..{zone.date_of(each[-1])}"] if is_stretch else map(zone.date_of, each)
        )
    return words
