"""Lists that are complete, or an error."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.airflow.errors import TooMany, Unavailable
from bot.airflow.http.client import Json

T = TypeVar("T")

ROWS = 2_500  # in one answer of a batch endpoint: a few MB, and under a second
_ATTEMPTS = 4


@dataclass(frozen=True)
class Page:
    rows: list[Json]
    total: int

    @classmethod
    def of(cls, answer: Json, field: str) -> "Page":
        return cls(answer[field], answer["total_entries"])


def refuse_past(most: int | None, count: int) -> None:
    if most is not None and count > most:
        raise TooMany(count)


def read_all(
    name: str,
    page_at: Callable[[int], Page],
    key: Callable[[Json], Hashable],
    decode: Callable[[Json], T],
    *,
    most: int | None = None,
    first: Page | None = None,
) -> list[T]:
    """Pages shift while rows change, so a pass counts only if its distinct rows match a steady total."""
    for _ in range(_ATTEMPTS):
        page, first = first or page_at(0), None
        total = page.total
        refuse_past(most, total)
        found = {key(row): decode(row) for row in page.rows}
        offset = len(page.rows)
        while page.rows and offset < total == page.total:
            page = page_at(offset)
            found.update((key(row), decode(row)) for row in page.rows)
            offset += len(page.rows)
        if len(found) == total == page.total:
            return list(found.values())
    raise incomplete(name)


def incomplete(name: str) -> Unavailable:
    return Unavailable(
        f"{name} gave a list that did not match its own count, so the bot cannot be sure of it. "
        "Try again, or narrow the request."
    )


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
