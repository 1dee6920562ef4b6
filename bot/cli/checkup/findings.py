"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"  # the bot works, but could work better
    FAULT = "FAULT"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    mend: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def note(text: str, mend: str) -> Finding:
    return Finding(Level.NOTE, text, mend)


def fault(text: str, mend: str) -> Finding:
    return Finding(Level.FAULT, text, mend)
