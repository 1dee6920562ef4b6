"""WHEN, as typed. It becomes instants only at preview, once the DAG's zone is known."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

NO_DAY = date(1900, 1, 1)  # the day of a bare time, until a clock says which day is meant


@dataclass(frozen=True)
class Day:
    day: date


@dataclass(frozen=True)
class Month:
    year: int
    month: int


@dataclass(frozen=True)
class Instant:
    at: datetime  # naive when typed without an offset: a wall clock in the DAG's zone


@dataclass(frozen=True)
class DaysAgo:
    days_ago: int  # 0 is `today`, 1 is `yesterday`


Point = Day | Month | Instant | DaysAgo


@dataclass(frozen=True)
class Span:
    """From the start of `first` to the end of `last`. None is an open end; a lone point is both."""

    first: Point | None
    last: Point | None


@dataclass(frozen=True)
class Recent:
    """`3d` or `6h`: from that long ago until now."""

    length: timedelta


@dataclass(frozen=True)
class RunId:
    run_id: str


@dataclass(frozen=True)
class Latest:
    """The newest run."""

    latest: bool = True  # names the kind in stored JSON


When = tuple[Span | Recent | RunId | Latest, ...]
