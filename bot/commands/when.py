"""WHEN: lists and ranges of dates, run ids, and the readings of what is ambiguous."""

import re
from calendar import monthrange
from dataclasses import replace
from datetime import datetime, time, timedelta

from bot.commands import dates
from bot.commands.cleanup import folded, unbolded
from bot.commands.dates import DATE, TIME
from bot.commands.values import shown
from bot.model.request import Refusal
from bot.model.when import NO_DAY, Day, DaysAgo, Instant, Latest, Month, Point, Recent, RunId, Span, When

# Airflow's own kinds of run id. Any other needs --run-id, since it could be anything.
RUN_ID = re.compile(
    r"(?:scheduled|manual|backfill|[a-z]+_triggered)__[\w.:+~-]+|\w+__\d{4}-\d\d-\d\dT[\w.:+-]+", re.ASCII
)

_TO = re.compile(
    r" ?(?:(?:から|부터) ?[~〜]?|\.{2,3}|[~〜]) ?| (?:--?|to) |(?<=[\d日일])--?(?=\d{4}[-/.年년]\d)"
)
_SHARED_ABBREVIATIONS = {
    "cst": ("-06:00", "+08:00"),
    "ist": ("+05:30", "+02:00", "+01:00"),
    "bst": ("+01:00", "+06:00"),
}
_ORDER = "could have its day, month and year in more than one order"
# A pattern, why it is ambiguous, and how each reading is spelt.
_AMBIGUITIES = (
    (r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", _ORDER, (r"\3-\2-\1", r"\3-\1-\2")),
    (r"(\d\d?)[-/.](\d\d?)[-/.](\d\d?)", _ORDER, (r"20\3-\2-\1", r"20\3-\1-\2", r"20\1-\2-\3")),
    (r"(\d\d)(\d\d)(\d\d)", _ORDER, (r"20\1-\2-\3", r"20\3-\2-\1", r"20\3-\1-\2", r"\1\2-\3")),
    (
        rf"({DATE}) (\d\d?:\d\d)-(\d\d?:\d\d)",
        "could be a range or end in an offset",
        (r"\1t\2 .. \3", r"\1t\2-\3"),
    ),
    (rf"({DATE}) ({DATE})", "could be a range or two days", (r"\1 .. \2", r"\1, \2")),
    *(
        (rf"(\S*\d:[\d:.]+) ?{name}", "could be in several zones", tuple(rf"\g<1>{each}" for each in offsets))
        for name, offsets in _SHARED_ABBREVIATIONS.items()
    ),
)


def tidied(text: str) -> str:
    """One spelling for what people write in many: the input of every other function here."""
    # A link decoded once too often has a space for the plus of a run id.
    text = re.sub(r"(__\d{4}-\S+T[\d:.]+) (\d\d:\d\d)", r"\1+\2", " ".join(text.split()))
    # Airflow's pages put a comma between a day and its time.
    text = re.sub(r"(?<=\d), ?(?=\d\d?:\d\d)", " ", text)
    text = re.sub(rf"(?i)(\b{dates.MONTH} \d\d?), ?(?=\d{{4}})", r"\1 ", text)
    items = (unbolded(item.strip()) for item in re.split("[,，、]", text))
    return ", ".join(item if RUN_ID.fullmatch(item) else _tidied_dates(item) for item in items)


def _tidied_dates(item: str) -> str:
    item = re.sub(r"(?<=\d)ー(?=\d)| ー ", lambda dash: dash[0].replace("ー", "-"), folded(item).lower())
    item = re.sub(r"^(\d\d?:\d\d)--?(\d\d?:\d\d)$", r"\1..\2", item.removeprefix("from "))
    item, until = re.subn(r" ?(?:まで|까지)$", "", item)
    ends = [dates.respelt(unbolded(end)) for end in _TO.split(item)]
    return " .. ".join(["", *ends] if until and len(ends) == 1 else ends).strip()


def ambiguity(text: str) -> tuple[str, list[str]] | None:
    """Why the text is ambiguous, and the text of each reading. All its dates are read the same way."""
    for pattern, cause, spellings in _AMBIGUITIES:
        whole = re.compile(rf"(?<!\S)(?!\w+__){pattern}(?![^\s,])")
        if match := whole.search(text):
            return f"{shown(match[0])} {cause}.", [whole.sub(each, text) for each in spellings]
    return None


def is_when(word: str) -> bool:
    """Whether a word in the DAG's place is meant as a WHEN, rightly spelt or not."""
    text = tidied(word)
    if RUN_ID.fullmatch(text):
        return ":" in text
    if re.match(r"\d+[-/.: ][\d:]+(?![\d:]*_)(?:$|[-/.: ,t])(?![a-z_])|\d+ ?[月월]|\.\. ", text):
        return True
    try:
        return bool(read_when(text))
    except Refusal:
        return False


def read_when(text: str) -> When:
    return tuple(dict.fromkeys(_item(item) for item in text.split(", ")))


def read_window(text: str) -> Span:
    """--failed-between, which alone takes times without a day."""
    ends = [end.strip() for end in text.split("..")]
    if len(ends) != 2 or not all(ends):
        raise Refusal("--failed-between needs both ends, as in 02:00..03:30. Or use --failed-since 6h.")
    if not re.fullmatch(TIME, ends[0]):
        return _span(text)
    first, last = (dates.instant(NO_DAY, end) for end in ends)
    # 23:00..01:00 is a short night. 03:30..02:00 is more likely a slip than most of a day.
    is_overnight = first.at.tzinfo == last.at.tzinfo and first.at - last.at >= timedelta(hours=12)
    return Span(first, last) if is_overnight else _ordered(Span(first, last), text)


def _item(text: str) -> Span | Recent | RunId | Latest:
    if RUN_ID.fullmatch(text):
        return RunId(text)
    if text in ("latest", "最新", "최신"):
        return Latest()
    if length := dates.length(text):
        return Recent(length)
    return _span(text)


def _span(text: str) -> Span:
    start, is_range, end = (part.strip() for part in text.partition(".."))
    if not start and not end:
        raise Refusal("A date is missing: dates are required. Give a day or a range, such as 2024-06-01.")
    first = dates.point(start) if start else None
    if not is_range:
        return Span(first, first)
    return _ordered(Span(first, _last(first, end) if end else None), text)


def _last(first: Point | None, text: str) -> Point:
    """The end of a range, which may leave out what it shares with the start."""
    if isinstance(first, Instant) and re.fullmatch(TIME, text):
        last = dates.instant(first.at.date(), text)
        return last if last.at.tzinfo else replace(last, at=last.at.replace(tzinfo=first.at.tzinfo))
    short = re.fullmatch(r"(?:(\d\d?) ?[-/.月월] ?)?(\d\d?) ?[日일]?", text)
    if isinstance(first, Day) and short:
        return dates.point(f"{first.day.year}-{short[1] or first.day.month}-{short[2]}")
    return dates.point(text)


def _ordered(span: Span, text: str) -> Span:
    if span.first and span.last and _is_after(span.first, span.last):
        is_bare = isinstance(span.first, Instant) and span.first.at.date() == NO_DAY
        advice = "Swap the times, or give each its day" if is_bare else "Put the earlier date first"
        raise Refusal(
            f"The range {shown(text.replace(' .. ', '..').upper())} ends before it starts. {advice}."
        )
    return span


def _is_after(first: Point, last: Point) -> bool:
    if isinstance(first, DaysAgo) or isinstance(last, DaysAgo):  # against a date, only a clock can say
        return isinstance(first, DaysAgo) and isinstance(last, DaysAgo) and first.days_ago < last.days_ago
    start, end = _edge(first, time.min), _edge(last, time.max)
    if bool(start.tzinfo) == bool(end.tzinfo):
        return start > end
    # One end is in the DAG's zone, which is not known yet.
    return start.replace(tzinfo=None) - end.replace(tzinfo=None) > timedelta(days=1)


def _edge(point: Day | Month | Instant, clock: time) -> datetime:
    if isinstance(point, Month):
        day = 1 if clock == time.min else monthrange(point.year, point.month)[1]
        return datetime.combine(NO_DAY.replace(point.year, point.month, day), clock)
    return point.at if isinstance(point, Instant) else datetime.combine(point.day, clock)
