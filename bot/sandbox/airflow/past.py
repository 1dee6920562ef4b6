"""Runs as they happened in the past, for `history.record`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any


@dataclass(frozen=True)
class PastTask:
    task_id: str
    state: str | None
    map_index: int = -1
    earlier_tries: Sequence[str] = ()  # how each ended
    error: str = "The task failed"  # for the log of a failed try
    mapped_over: list[Any] | None = None  # its result, if other tasks are mapped over that
    rendered_fields: dict[str, Any] | None = None

    @property
    def has_started(self) -> bool:
        return self.state not in {None, "scheduled", "queued", "skipped", "upstream_failed", "removed"}

    @property
    def tries(self) -> list[str]:
        return [*self.earlier_tries, *([self.state] if self.state and self.has_started else [])]


@dataclass(frozen=True)
class PastRun:
    logical_date: datetime | None
    interval: tuple[datetime, datetime] | None
    started: datetime
    state: str
    tasks: Sequence[PastTask]  # in the order that they ran
    run_type: str = "scheduled"
    custom_id: str | None = None
    conf: dict[str, Any] = field(default_factory=dict)

    @property
    def run_id(self) -> str:
        date = (self.logical_date or self.started).astimezone(UTC)
        return self.custom_id or f"{self.run_type}__{date.isoformat()}"
