"""One day, month, instant or length of time."""

import re
from datetime import date, datetime, timedelta

from bot.commands.values import offset, shown
from bot.model.request import Refusal
from bot.model.when import Day, DaysAgo, Instant, Month, Point

YEARS = range(1970, 3000)

DATE = r"\d{4}-\d\d?-\d\d?"
TIME = r"(\d\d?):(\d\d)(?::(\d\d)(\.\d{1,6})?)? ?([a-z]*(?:[+-][\d:]+)?)"
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH = f"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS)})"
_NAMED_DAYS = {
    **dict.fromkeys(("today", "今日", "本日", "오늘"), 0),
    **dict.fromkeys(("yesterday", "昨日", "어제"), 1),
    **dict.fromkeys(("一昨日", "그제", "그저께"), 2),
}
_UNITS = {
    "minutes": "m|mins?|minutes?|分間?|분",
    "hours": "h|hrs?|hours?|時間|시간",
    "days": "d|days?|日間|일간",
    "weeks": "w|weeks?|週間|주",
}
_RESPELLINGS = (
    (
        r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?(?: ?\([月火水木金土日월화수목금토일]\))?",
        r"\1-\2-\3 ",
    ),
    (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월]", r"\1-\2"),
    (r"(\d\d?) ?[時시] ?(\d\d) ?[分분]", r"\1:\2"),
    (r"(\d\d?) ?[時시](?![間간])", r"\1:00"),
    (r"(?<!\S)(\d{4})([/.]) ?(\d\d?)\2 ?(\d\d?)(?!\d)\.?", r"\1-\3-\4"),
    (r"(?<!\S)(\d{4})[/.](\d\d?)(?!\S)", r"\1-\2"),
    (r"(?<!\S)(\d{4})(\d\d)(\d\d)(?![^\st])", r"\1-\2-\3"),
    (r"(?<=\dt)(\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),
)


def respelt(text: str) -> str:
    """With every year-first date as 2024-6-1. The text is folded and in lower case."""
    if named := re.match(rf"(?:(\d\d?) )?({MONTH}) (?:(\d\d?) )?(\d{{4}})", text.strip()):
        before, name, after, year = named.groups()
        month = next(number for number, each in enumerate(_MONTHS, 1) if each.startswith(name))
        text = "-".join(filter(None, (year, str(month), before, after))) + text.strip()[named.end() :]
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def point(text: str) -> Point:
    if text in _NAMED_DAYS:
        return DaysAgo(_NAMED_DAYS[text])
    if match := re.fullmatch(r"(\d{1,4}) ?(?:days? ago|日前|일 ?전)", text):
        return DaysAgo(int(match[1]))
    if match := re.fullmatch(r"(\d{4})-(\d\d?)", text):
        first = _day(f"{text}-1", text)
        return Month(first.year, first.month)
    if re.fullmatch(DATE, text):
        return Day(_day(text, text))
    if match := re.fullmatch(rf"({DATE})[t ](\d\d?:.*)", text):
        return instant(_day(match[1], text), match[2])
    if re.fullmatch(rf"{DATE} ?(?:\+[\d:]+|z|utc|gmt|[a-z]{{1,2}}[sd]t)", text):
        raise Refusal(f"{shown(text)} gives a zone to a whole day. Name the zone with --tz instead.")
    if re.fullmatch(TIME, text):
        raise Refusal(f"{shown(text)} has no day. Write it as 2024-06-01T02:00.")
    if re.fullmatch(r"\d\d?[-/.]\d\d?|(?:\d\d? ?[月월] ?)?\d\d? ?[日일]", text):
        raise Refusal(f"{shown(text)} has no year. Write the year first, as in 2024-06-01.")
    raise Refusal(
        f"{shown(text)} is not a date. After the DAG, give a day (2024-06-01), a range "
        "(2024-06-01..2024-06-03), yesterday, latest or 3d. For a run's own id use --run-id."
    )


def instant(day: date, clock: str) -> Instant:
    if match := re.fullmatch(TIME, clock):
        hour, minute, second, fraction, zone = match.groups("")
        if zone and not offset(zone):
            raise Refusal(f"{shown(zone.upper())} is not a known zone. Write 24-hour time, as 14:00+09:00.")
        try:
            time = f"{int(hour):02}:{minute}:{second or '00'}{fraction}{offset(zone) or ''}"
            return Instant(datetime.fromisoformat(f"{day}T{time}"))
        except ValueError:
            pass
    raise Refusal(f"{shown(clock)} is not a time of day. Give one from 00:00 to 23:59:59.")


def length(text: str) -> timedelta | None:
    """`6h` or `last 3 days`; None for anything else."""
    for unit, names in _UNITS.items():
        if match := re.fullmatch(rf"(?:last |past |過去|直近|최근 ?)?(\d{{1,7}}) ?(?:{names})", text.lower()):
            found = timedelta(**{unit: int(match[1])})
            if not timedelta() < found <= timedelta(days=10_000):
                raise Refusal(f"{shown(text)} is out of range. Give a length from 1m to 10000d.")
            return found
    return None


def _day(numbers: str, typed: str) -> date:
    year, month, day = map(int, numbers.split("-"))
    if year not in YEARS:
        raise Refusal(
            f"The year of {shown(typed)} is outside {YEARS[0]} to {YEARS[-1]}. "
            "Mend it, or leave that end of the range open, as in ..2024-06-01."
        )
    try:
        return date(year, month, day)
    except ValueError:
        raise Refusal(f"{shown(typed)} is not in the calendar. Check its month and day.") from None
