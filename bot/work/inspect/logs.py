"""The exception and the end of one try's log."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.airflow.errors import NotFound
from bot.model.answer import Answer, Passage
from bot.model.dag import FAILED, State, TaskInstance, label
from bot.model.names import counted
from bot.model.request import Offer, Refusal, Verb
from bot.model.when import RunId
from bot.planning.scheduler.graph import Graph
from bot.planning.select import Selection
from bot.work.airflows import Visit
from bot.work.finding import Found, find
from bot.work.inspect.asking import about, if_allowed, log_of, one_dag, rerun_of
from bot.work.inspect.words import readable, short_name, whereabouts
from bot.work.reading import MOST_ROWS

LINES, LINE_CHARACTERS, CHARACTERS = 40, 300, 4_000
MOST_CHOICES = 8
# Airflow 2 starts each line with a time and a source file, which alone would fill a phone's width.
_PREFIX = re.compile(r"^\[(?:\d{4}-[^\]]+)\] \{[^}]*\} (?:INFO - )?")


def logs(visit: Visit) -> Answer:
    found = find(visit, one_dag(visit), visit.request.when)
    row = _instance(visit, found)
    tried = row.try_number - (row.state in {State.SCHEDULED, State.QUEUED})  # those have their next number
    number = visit.request.try_number or tried
    name = f"{short_name(label(row.key), 100)} of {_date(found, row)}"
    status = Offer("Status", about(visit, Verb.STATUS, row.dag_id, (RunId(row.run_id),)))
    if tried < 1:
        raise Refusal(f"{name} has not run ({row.state.words}), so it has no log. See its status.", status)
    if number > tried:
        latest = Offer(f"Try {tried}", log_of(visit, row, tried))
        raise Refusal(
            f"{name} has had {counted(tried, 'try', 'tries')}, so there is no try {number}.", latest
        )
    try:
        log = visit.airflow.log(row, number, LINES)
    except NotFound:
        text = f"Airflow has no log for try {number} of {name}. It may have been cleaned away."
        raise Refusal(text, status) from None

    rerun = rerun_of(visit, row.dag_id, [row.run_id], row.task_id)
    others = (each for each in (number - 1, number + 1) if 1 <= each <= tried)
    offers = (
        *(if_allowed(visit, "Rerun", rerun) if row.state in FAILED else ()),
        *(Offer(f"Try {each}", log_of(visit, row, each)) for each in others),
        status,
    )
    tail = _fitting(log.tail)
    link = visit.airflow.ui_link(row.dag_id, row.run_id)
    return (
        Passage(f"Log of {row.dag_id} › {name}", "title"),
        whereabouts(visit.env, found.zone, f"try {number} of {tried}", f"the task is now {row.state.words}"),
        Passage(readable(log.error, 1_000), "code") if log.error else Passage("The log names no exception."),
        Passage(f"Its last {counted(len(tail), 'line')}:" if tail else "The log is empty.", "small"),
        *([Passage("\n".join(tail), "code")] if tail else []),
        Passage(link, "link", offers),
    )


def _fitting(tail: Sequence[str]) -> list[str]:
    lines = [readable(_PREFIX.sub("", line), LINE_CHARACTERS) for line in tail]
    while sum(map(len, lines)) > CHARACTERS:
        del lines[0]
    return lines


def _date(found: Found, row: TaskInstance) -> str:
    return found.zone.date_of(next(run.date for run in found.runs if run.run_id == row.run_id))


def _instance(visit: Visit, found: Found) -> TaskInstance:
    """The one that is named or, among several, the one that failed."""
    request, dag_id = visit.request, found.dag.dag_id
    status = Offer("Status", about(visit, Verb.STATUS, dag_id, request.when if found.runs else ()))
    if not found.runs:
        raise Refusal(f"No run of {dag_id} has those dates ({found.zone.words}). See which it has.", status)
    graph = Graph(visit.airflow.tasks(dag_id))
    task_ids = Selection(request, graph, dag_id).task_ids if request.tasks else None
    index = request.tasks[0].index if request.tasks else None
    place = {run.run_id: place for place, run in enumerate(reversed(found.runs))}

    def read(run_ids: Sequence[str], states: Sequence[State] | None) -> list[TaskInstance]:
        rows = visit.airflow.task_instances(
            [dag_id], run_ids, task_ids=task_ids, states=states, most=MOST_ROWS
        )
        chosen = (row for row in rows if index in {None, row.map_index})
        return sorted(chosen, key=lambda row: (place[row.run_id], graph.place.get(row.task_id, 0), row.key))

    failed = read(list(place), [State.FAILED])
    rows = failed or read(list(place)[:MOST_CHOICES], None)
    if not rows:
        what = request.tasks[0] if request.tasks else "task"
        raise Refusal(f"{dag_id} has no {what} in those runs. Check the name and its index.", status)
    if len(rows) == 1:
        return rows[0]

    def choice(row: TaskInstance) -> Offer:
        date = f" {_date(found, row)}" if len(place) > 1 else ""
        wanted = replace(log_of(visit, row), try_number=request.try_number)
        return Offer(f"{short_name(label(row.key), 40)}{date}", wanted)

    many = f"{len(rows):,} tasks that fit have failed" if failed else "Several tasks fit, and none has failed"
    raise Refusal(
        f"{many} on {visit.env} ({found.zone.words}). Pick one, or give one date and --task NAME[INDEX].",
        *map(choice, rows[:MOST_CHOICES]),
    )
