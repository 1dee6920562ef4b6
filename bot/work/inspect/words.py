"""Short forms for answers, which are read on a phone."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.model.answer import Passage
from bot.model.zone import Zone

WIDTH = 38  # of a line of code
_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def short_name(name: str, most: int = 60) -> str:
    """Keeps the end, where the tasks of one group differ."""
    return name if len(name) <= most else f"…{name[1 - most :]}"


def readable(text: str, most: int) -> str:
    """Someone else's text, without its colour codes."""
    return cut(_ESCAPES.sub("", text), most)


def tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {word}" for word, count in Counter(words).most_common())


def clock(moment: datetime, zone: Zone) -> str:
    return f"{moment.astimezone(zone.tz):%Y-%m-%d %H:%M}"


def ago(time: timedelta) -> str:
    minutes = time // timedelta(minutes=1)
    if minutes < 120:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440:,} days ago"


def whereabouts(env: str, zone: Zone, *more: str) -> Passage:
    return Passage(" · ".join([env, f"{zone.words} ({zone.source})", *more]), "small")
