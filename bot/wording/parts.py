"""The parts of a message. Every string in them is literal: only a Mention names anybody."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from bot.model.request import Offer, Request


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Name:
    """Of a task or a DAG."""

    text: str


@dataclass(frozen=True)
class Mention:
    """A person or a user group. In a new message it notifies them."""

    text: str


@dataclass(frozen=True)
class InAirflow:
    """The address of a page of a configured Airflow."""

    text: str


Piece = str | Strong | Name | Mention | InAirflow
Line = tuple[Piece, ...]


@dataclass(frozen=True)
class Title:
    text: str


@dataclass(frozen=True)
class Text:
    line: Line
    bullets: tuple[Line, ...] = ()


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Small:
    text: str
    then: datetime | None = None  # a time that ends the line, on the reader's own clock


class Action(StrEnum):
    APPROVE = "approve"
    CANCEL = "cancel"
    STOP = "stop"
    RESUME = "resume"
    RETRY = "retry"
    OFFER = "offer"
    FULL_LIST = "full_list"
    PAGE = "page"


@dataclass(frozen=True)
class Button:
    label: str
    action: Action
    about: str | Request  # a plan's id, or the request that an offer makes
    style: Literal["primary", "danger"] | None = None


@dataclass(frozen=True)
class Buttons:
    buttons: tuple[Button, ...]


Part = Title | Text | Code | Small | Buttons


def row(*buttons: Button) -> list[Part]:
    return [Buttons(buttons)] if buttons else []


def offered(offers: Iterable[Offer]) -> list[Button]:
    return [Button(offer.label, Action.OFFER, offer.request) for offer in offers]


def clip(text: str, most: int) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    if len(text) <= most:
        return text
    end = most // 2
    return f"{text[: most - end - 1]}…{text[-end:]}"


def dotted(*facts: str | None) -> str:
    return " · ".join(fact for fact in facts if fact)


def first_of(lines: Sequence[Line], most: int, noun: str = "") -> tuple[Line, ...]:
    if len(lines) <= most:
        return tuple(lines)
    return (*lines[: most - 1], (f"and {len(lines) - most + 1:,} more {noun}".rstrip(),))


def flat(line: Line) -> str:
    return "".join(piece if isinstance(piece, str) else piece.text for piece in line)


def as_text(parts: Iterable[Part]) -> str:
    """Without the buttons."""
    lines = []
    for part in parts:
        if isinstance(part, Text):
            lines += [flat(part.line)] if part.line else []
            lines += [f"  {flat(bullet)}" for bullet in part.bullets]
        elif not isinstance(part, Buttons):
            lines.append(part.text)
    return "\n".join(lines)
