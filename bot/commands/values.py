"""Readers for single values: names, patterns, states, numbers and zones."""

import re
from collections.abc import Iterable

import re2

from bot.commands.cleanup import QUOTED, unbolded
from bot.model.dag import State
from bot.model.names import did_you_mean
from bot.model.request import Refusal, TaskName

ZONE_OFFSETS = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), "+00:00"),
    **dict.fromkeys(("CET", "WEST"), "+01:00"),
    **dict.fromkeys(("CEST", "EET", "SAST"), "+02:00"),
    **dict.fromkeys(("EEST", "MSK"), "+03:00"),
    **dict.fromkeys(("SGT", "HKT", "AWST"), "+08:00"),
    **dict.fromkeys(("JST", "KST"), "+09:00"),
    "AEST": "+10:00",
    "AEDT": "+11:00",
    "NZST": "+12:00",
    "NZDT": "+13:00",
    "BRT": "-03:00",
    "EDT": "-04:00",
    "EST": "-05:00",
    "CDT": "-05:00",
    "MDT": "-06:00",
    "MST": "-07:00",
    "PDT": "-07:00",
    "PST": "-08:00",
}
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.ASCII)
_TASK = re.compile(r"([\w.-]{1,250})(?:\[([0-9]{1,9})\])?")


def shown(text: str) -> str:
    """Typed text for a refusal: short, and cut before anything that may be a stray conf."""
    text = text.replace(QUOTED, "")
    visible = re.split(r"""(?<=\{)\s*\\?["“”'‘’]""", text, maxsplit=1)[0][:80]
    return f'"{visible}"' if visible == text else f'"{visible}…"'


def dag_name(text: str) -> str:
    if not re.fullmatch(r"[\w.*?\[\]!-]{1,250}", text) or text == "-":
        raise Refusal(
            f"{shown(text)} is not a DAG's id. Give one id or a glob such as sales_*; for a pattern add -R."
        )
    return text


def task_names(text: str) -> Iterable[TaskName]:
    for name in text.split(","):
        if not (match := _TASK.fullmatch(unbolded(name.strip()))):
            raise Refusal(
                f"{shown(name)} is not a task's name. Give an exact task or group, or load[3] for one "
                "mapped index. For a pattern use -t."
            )
        yield TaskName(match[1], int(match[2]) if match[2] else None)


def pattern(text: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except re2.error:
        raise Refusal(
            f"{shown(text)} is not a pattern in RE2's syntax. Check its brackets, write .* for any text, "
            "and use no look-around or back-reference."
        ) from None
    return text


def states(text: str) -> Iterable[State]:
    for typed in text.split(","):
        name = re.sub(r"[ -]", "_", typed.strip().lower())
        try:
            yield State.NONE if name in ("no_state", "no_status", "null") else State(name)
        except ValueError:
            hint = did_you_mean(name, State) or f" The states are {', '.join(State)}."
            raise Refusal(f"{shown(typed)} is not a task state.{hint}") from None


def number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not int(text):
        raise Refusal(f"{shown(text)} is not a number from 1 to 999999. Give one such as 3.")
    return int(text)


def offset(text: str) -> str | None:
    """`+9`, `UTC+0900` or `JST`, as +09:00."""
    if match := _OFFSET.fullmatch(text.upper()):
        return f"{match[1]}{match[2]:0>2}:{match[3] or '00'}"
    return ZONE_OFFSETS.get(text.upper())


def zone(text: str) -> str:
    from bot.model.zone import zone_named  # loads pendulum, which few commands need

    if text.upper() in ("UTC", "GMT", "Z"):
        return "UTC"
    # People say PST all year round, so only abbreviations with no summer time may stand for a zone.
    seasonal = text.upper() in ZONE_OFFSETS and text.upper() not in ("JST", "KST", "SGT", "HKT")
    name = "" if seasonal else offset(text) or text
    try:
        zone_named(name)
    except ValueError:
        from zoneinfo import available_timezones

        hint = did_you_mean(text, (each for each in available_timezones() if "/" in each))
        raise Refusal(
            f"{shown(text)} does not name one time zone. Use a name such as Asia/Tokyo, or +09:00.{hint}"
        ) from None
    return name
