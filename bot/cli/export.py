"""The audit trail as rows: one for each event, with the facts of its plan beside it."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import TextIO

from bot.commands import echo
from bot.slack.files import as_cell
from bot.store.cases import Cases
from bot.store.survey import trail
from bot.work.inspect.history import ending

Row = dict[str, str | list[str] | None]

_OF_EVENT = ("at", "event", "person", "person_id", "detail")
_OF_PLAN = ("plan", "env", "dags", "command", "reason", "requester", "approvers", "channel", "outcome")


def rows(cases: Cases, since: datetime | None) -> Iterator[Row]:
    @lru_cache(maxsize=1_000)
    def of_plan(plan_id: str | None) -> Row:
        case = cases.get(plan_id) if plan_id else None
        if case is None:
            return dict.fromkeys(_OF_PLAN)
        plan = case.plan
        return {
            "plan": case.id,
            "env": plan.env,
            "dags": plan.dag_ids,
            "command": echo(replace(plan.request, reason=None)),
            "reason": plan.request.reason,
            "requester": case.requester.name,
            "approvers": [each.name for each in case.approvers],
            "channel": case.place.channel,
            "outcome": ending(case),
        }

    for event in trail(cases.database, since):
        yield {
            "at": f"{event.at:%Y-%m-%dT%H:%M:%SZ}",
            "event": event.happening.value,
            "person": event.person.name if event.person else None,
            "person_id": event.person.id if event.person else None,
            "detail": event.detail or None,
            **of_plan(event.plan_id),
        }


def as_csv(found: Iterable[Row], out: TextIO) -> None:
    writer = csv.DictWriter(out, (*_OF_EVENT, *_OF_PLAN))
    writer.writeheader()
    for row in found:
        writer.writerow({key: as_cell(", ".join(v) if isinstance(v, list) else v) for key, v in row.items()})


def as_jsonl(found: Iterable[Row], out: TextIO) -> None:
    out.writelines(f"{json.dumps(row)}\n" for row in found)
