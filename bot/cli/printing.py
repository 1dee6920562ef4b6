"""Plans, answers and refusals for the terminal, in words or as JSON."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from bot.commands import echo
from bot.model.answer import Answer
from bot.model.plan import Effect, Plan, PlannedRun, PlannedTask
from bot.model.request import Offer, Refusal
from bot.wording.full_list import task_entries, under_headings
from bot.wording.heading import manner, question, scope
from bot.wording.notices import notice_line
from bot.wording.parts import as_text, flat


def refusal(no: Refusal, command: str) -> str:
    return _harmless(_with_offers(no.message, no.offers, command))


def as_words(result: Plan | Answer, command: str) -> str:
    if not isinstance(result, Plan):
        return _harmless("\n".join(_with_offers(each.text, each.offers, command) for each in result))
    notices = (_with_offers(flat(notice_line(n, len(n.text))), n.offers, command) for n in result.notices)
    paragraphs = [
        f"{question(result)}\n{scope(result).text}",
        as_text(under_headings(list(task_entries(result)))),
        "\n".join(notices),
        as_text(manner(result)),
    ]
    return _harmless("\n\n".join(filter(None, paragraphs)))


def as_json(result: Plan | Answer) -> str:
    if not isinstance(result, Plan):
        offers = _offers(offer for each in result for offer in each.offers)
        return json.dumps({"answer": [each.text for each in result], "offers": offers}, indent=2)
    fields = {
        "command": echo(result.request),
        "env": result.env,
        "zone": result.zone.shown,
        "zone_source": result.zone.source,
        "dags": result.dag_ids,
        "tasks": [_task(step.dag_id, run, task) for step, run, task in result.tasks()],
        "left": [
            {"dag_id": each.dag_id, "logical_date": _utc(each.date), "why": each.why} for each in result.left
        ],
        "notices": [notice.text for notice in result.notices],
        "offers": _offers(offer for notice in result.notices for offer in notice.offers),
    }
    return json.dumps(fields, indent=2)


def _task(dag_id: str, run: PlannedRun, task: PlannedTask) -> dict[str, Any]:
    return {
        "dag_id": dag_id,
        "run_id": run.run_id,
        "logical_date": _utc(run.date) if run.is_dated else None,
        "task_id": task.task_id,
        "map_index": task.map_index,
        "state": task.state,
        "effect": Effect.MARK if task.effect is Effect.PLACEHOLDER else task.effect,
        "becomes": task.becomes,
        "will_run": task.may_run,
        "fate": task.fate,
        "cause": task.cause,
    }


def _utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _offers(offers: Iterable[Offer]) -> list[dict[str, str]]:
    return [{"label": offer.label, "command": echo(offer.request)} for offer in offers]


def _with_offers(text: str, offers: Iterable[Offer], command: str) -> str:
    return "\n".join([text, *(f"  {offer.label}: {command} {echo(offer.request)}" for offer in offers)])


def _harmless(text: str) -> str:
    """A log line or a DAG's docs may hold escape sequences, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
