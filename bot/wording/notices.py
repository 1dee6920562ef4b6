"""What a reader must know before approving: the notices, and the chain of DAGs."""

from graphlib import TopologicalSorter

from bot.model.dag import Link, LinkKind
from bot.model.names import some
from bot.model.plan import Concern, Notice, Plan
from bot.wording.parts import Line, Name, clip

_SIGNS = {
    Concern.INTERRUPTS: "🛑",
    Concern.OVERWRITES: "⚠️",
    Concern.ALSO_RUNS: "➕",
    Concern.STARTS_ELSEWHERE: "↗️",
    Concern.STAYS_BLOCKED: "⛔",
    Concern.WILL_NOT_START: "⏸️",
    Concern.LEFT_OUT: "➖",
    Concern.UNKNOWN: "❓",
    Concern.NOTE: "ℹ️",
}
_SOURCES = {
    LinkKind.FEEDS: "feeds in the bot's config",
    LinkKind.SENSOR: "the sensor",
    LinkKind.MARKER: "the marker",
    LinkKind.TRIGGER: "the trigger task",
    LinkKind.ASSET: "an asset",
}


def notice_line(notice: Notice, most: int) -> Line:
    return (f"{_SIGNS[notice.concern]} {clip(notice.text, most)}",)


def edge(link: Link) -> Line:
    task = link.task_id and clip(link.task_id, 50)
    by = f" of {task}" if link.kind is LinkKind.ASSET else f" {task}"
    source = f" from {_SOURCES[link.kind]}{by if task else ''}"
    return (Name(clip(link.source, 50)), " → ", Name(clip(link.target, 50)), source)


def chain(plan: Plan) -> str:
    """The DAGs in the order in which they can run: `ingest → marts and audit → report`."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for link in plan.links:
        order.add(link.target, link.source)
    order.prepare()
    levels = []
    while ready := order.get_ready():
        levels.append(some(ready))
        order.done(*ready)
    return clip(" → ".join(levels), 300)
