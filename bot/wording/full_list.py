"""Everything in a plan, with nothing folded: for the Full list's pages and for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.model.case import OPEN, Case, Progress
from bot.model.plan import Plan
from bot.wording.heading import scope
from bot.wording.notices import edge, notice_line
from bot.wording.outcome import troubles
from bot.wording.parts import Action, Button, Line, Name, Part, Small, Strong, Text, dotted, flat, row
from bot.wording.rows import runs_of

PAGE_LINES, PAGE_CHARACTERS = 50, 7_000

Entry = tuple[str, Line]  # a heading, and one line under it


def task_entries(plan: Plan, progress: Sequence[Progress] = ()) -> Iterator[Entry]:
    has_many_dags = len(plan.zones) > 1
    for each in runs_of(plan, progress):
        date = plan.zones[each.dag_id].date_of(each.run.date)
        heading = dotted(each.dag_id if has_many_dags else None, date, each.action, each.run.run_id)
        yield from ((heading, (Name(task.name), f" {task.note}")) for task in each.rows)
    yield from (("DAGs", (Name(step.dag_id),)) for step in plan.steps if not step.runs)
    for run in plan.left:
        date = plan.zones[run.dag_id].date_of(run.date)
        yield "Leave", (f"{dotted(run.dag_id if has_many_dags else None, date)}: {run.why}",)
    yield from (("Edges", edge(link)) for link in plan.links)


def notice_entries(plan: Plan) -> Iterator[Entry]:
    return (("Notices", notice_line(notice, PAGE_CHARACTERS)) for notice in plan.notices)


def under_headings(entries: Sequence[Entry]) -> list[Part]:
    groups = groupby(entries, lambda entry: entry[0])
    return [Text((Strong(heading),), tuple(line for _, line in lines)) for heading, lines in groups]


def page(case: Case, number: int) -> list[Part]:
    """Counted from 1."""
    has_ended = bool(case.progress) and not any(each.state in OPEN for each in case.progress)
    entries = [(heading, line) for heading, lines in (troubles(case) if has_ended else ()) for line in lines]
    entries += [*notice_entries(case.plan), *task_entries(case.plan, case.progress)]
    pages: list[list[Entry]] = [[]]
    size = 0
    for entry in entries:
        length = len(entry[0]) + len(flat(entry[1]))
        if pages[-1] and (len(pages[-1]) == PAGE_LINES or size + length > PAGE_CHARACTERS):
            pages.append([])
            size = 0
        pages[-1].append(entry)
        size += length
    last = len(pages)
    number = max(1, min(number, last))
    turns = {"First": 1, "Previous": number - 1} if number > 1 else {}
    turns |= {"Next": number + 1, "Last": last} if number < last else {}
    buttons = row(*(Button(label, Action.PAGE, f"{case.id}:{to}") for label, to in turns.items()))
    return [
        scope(case.plan),
        *buttons,
        *under_headings(pages[number - 1]),
        Small(f"Page {number:,} of {last:,}"),
    ]
