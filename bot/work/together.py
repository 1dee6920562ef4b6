"""Reads that do not depend on each other, made at once: a round trip to Airflow is mostly waiting."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 4


def readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(AT_ONCE, thread_name_prefix="read")


def for_each(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with readers() as pool:
        return list(pool.map(read, items))
