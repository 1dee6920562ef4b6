"""The zone in which a plan's days are read and shown."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

import pendulum

_OFFSET = re.compile(r"([+-])(0\d|1[0-4]):([0-5]\d)", re.ASCII)


@cache
def zone_named(name: str) -> tzinfo:
    """An IANA name, or an offset as +09:00."""
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3]))
        return timezone(-offset if match[1] == "-" else offset)
    if name == "UTC":
        return UTC
    if name not in pendulum.timezones():
        raise ValueError(f'"{name}" is not a time zone; use a name such as Asia/Tokyo, or "+09:00"')
    return ZoneInfo(name)


def offset_at(zone: tzinfo, moment: datetime) -> str:
    digits = f"{moment.astimezone(zone):%z}"
    return f"{digits[:3]}:{digits[3:5]}"


@dataclass(frozen=True)
class Zone:
    name: str  # for `zone_named`. An inferred one stands for all the zones that read the days alike
    shown: str  # the name, or the offset where only that is known
    source: str  # "from the DAG's schedule"

    @property
    def tz(self) -> tzinfo:
        return zone_named(self.name)

    @property
    def words(self) -> str:
        return f"UTC{self.shown}".removesuffix("+00:00") if self.shown[0] in "+-" else self.shown

    def date_of(self, moment: datetime) -> str:
        """As a person would type it: the day, with as much of the time as is not zero."""
        local = moment.astimezone(self.tz)
        if local.time() == time():
            return f"{local:%Y-%m-%d}"
        return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
