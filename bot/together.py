"""Reads that do not depend on each other, made at once: a round trip to Airflow is mostly waiting."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 4


def readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(AT_ONCE, thread_name_prefix="read")


def as_read(read: Callable[[T], R], items: Collection[T]) -> Iterator[R]:
    """In order. If the caller stops early, the reads that have not begun are not made."""
    if len(items) < 2:
        yield from map(read, items)
        return
    with readers() as pool:
        yield from pool.map(read, items)


def for_each(read: Callable[[T], R], items: Collection[T]) -> list[R]:
    return list(as_read(read, items))
