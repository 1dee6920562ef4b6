"""The tasks on a card: all of them, folded, if that fits a phone; otherwise exact counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from bot.model.case import Progress
from bot.model.names import counted, some
from bot.model.plan import Effect, Fate, Plan
from bot.wording.parts import Line, Name, Strong, Text, as_text, clip, dotted, first_of
from bot.wording.rows import Row, RunRows, runs_of
from bot.wording.times import stretches

MOST_LINES, MOST_TEXTS, MOST_CHARACTERS = 32, 12, 2_500
MOST_DATES = 8
SUMMED_LINES = 10
NAME = 32  # characters: one line on a phone

T = TypeVar("T")
K = TypeVar("K")


@dataclass(frozen=True)
class Listing:
    texts: list[Text]
    is_whole: bool


def listing(plan: Plan, progress: Sequence[Progress] = ()) -> Listing:
    runs = list(runs_of(plan, progress))
    if not runs and len(plan.dag_ids) > 1:
        names: list[Line] = [(Name(clip(dag_id, NAME)),) for dag_id in plan.dag_ids]
        return Listing([Text((), first_of(names, MOST_LINES))], len(names) <= MOST_LINES)
    sections = [([], runs)] if progress else _sections(plan, runs)
    whole = [text for title, part in sections for text in (*title, *_folded(plan, part))]
    whole += _left(plan)
    lines = len(plan.dag_ids) - 1 + sum(1 + len(text.bullets) for text in whole)
    if lines <= MOST_LINES and len(whole) <= MOST_TEXTS and len(as_text(whole)) <= MOST_CHARACTERS:
        return Listing(whole, is_whole=True)
    summed = [text for title, part in sections for text in (*title, *_summed(plan, part))]
    return Listing(summed + _left_summed(plan), is_whole=False)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _sections(plan: Plan, runs: list[RunRows]) -> list[tuple[list[Text], list[RunRows]]]:
    """Before a mark is approved, what it sets stands apart from what it lets run."""
    if not (plan.request.mark_as and runs):
        return [([], runs)]

    def only(*, marked: bool) -> list[RunRows]:
        def kept(run: RunRows) -> tuple[Row, ...]:
            rows = (row for row in run.rows if (row.task.effect is Effect.MARK) == marked)
            return tuple(replace(r, flag="") if marked or r.task.fate is Fate.RUNS else r for r in rows)

        return [replace(run, rows=rows) for run in runs if (rows := kept(run))]

    after = only(marked=False)
    return [
        ([Text((Strong(f"✏️ Will be marked {plan.request.mark_as.words}"),))], only(marked=True)),
        ([Text((Strong("▶️ Will then run"),) if after else ("Nothing will run because of it.",))], after),
    ]


def _folded(plan: Plan, runs: list[RunRows]) -> list[Text]:
    """One text for the runs that have the same tasks in the same states, and for the DAGs that do."""
    texts = []
    alike = grouped(
        runs, lambda r: (r.dag_id, r.action, tuple((x.task.key, x.state, x.flag) for x in r.rows))
    )
    for (dag_id, action, _), same in alike.items():
        dates = ", ".join(stretches((each.run.date for each in same), plan.zones[dag_id]))
        facts = dotted(counted(len(same), "run") if len(same) > 1 else None, action)
        texts.append((dag_id, Text((Strong(dates), f" · {facts}" if facts else ""), _tasks(same))))
    if len(plan.dag_ids) <= 1:
        return [text for _, text in texts]
    folded = []
    for text, pairs in grouped(texts, lambda pair: pair[1]).items():
        names = [piece for dag_id, _ in pairs for piece in (Name(dag_id), " ")]
        each = f" · in each of {len(pairs)} DAGs" if pairs[1:] else ""
        folded.append(replace(text, line=(*names, "\n" if each else "", *text.line, each)))
    return folded


def _tasks(same: list[RunRows]) -> tuple[Line, ...]:
    """Mapped indexes in a row that are alike share a line."""
    spans: list[tuple[str, int, int, str]] = []
    for rows in zip(*(each.rows for each in same), strict=True):
        tries = [row.try_number for row in rows]
        (task_id, index), note = rows[0].task.key, rows[0].noting(min(tries), max(tries))
        if index > 0 and spans and (spans[-1][0], *spans[-1][2:]) == (task_id, index - 1, note):
            spans[-1] = (task_id, spans[-1][1], index, note)
        else:
            spans.append((task_id, index, index, note))
    return tuple(
        (
            Name(task_id + ("" if first < 0 else f"[{first}]" if first == last else f"[{first}–{last}]")),
            f" {note}",
        )
        for task_id, first, last, note in spans
    )


def _summed(plan: Plan, runs: list[RunRows]) -> list[Text]:
    if not runs:
        return []
    rows = [row for run in runs for row in run.rows]
    total: Line = (
        Strong(f"{counted(len(rows), 'task')} in {counted(len(runs), 'run')}"),
        f": {_tally(rows)}",
    )
    by_dag = grouped(runs, lambda run: run.dag_id)
    lines: list[Line] = []
    if len(by_dag) > 1:
        for dag_id, own in by_dag.items():
            tasks = counted(sum(len(run.rows) for run in own), "task")
            lines.append((Name(clip(dag_id, NAME)), f" {tasks} in {counted(len(own), 'run')}"))
        return [Text(total, first_of(lines, SUMMED_LINES, "DAGs"))]
    flagged_first = sorted(rows, key=lambda row: row.task.fate is Fate.RUNS)
    for task_id, alike in grouped(flagged_first, lambda row: row.task.task_id).items():
        lines.append(
            (Name(clip(task_id, NAME)), f" {_tally(alike) if alike[1:] else clip(alike[0].note, 120)}")
        )
    dates = [
        Text(
            (
                Strong(f"{action.capitalize() or 'Dates'}: "),
                _dates(plan, own[0].dag_id, [r.run.date for r in own]),
            )
        )
        for action, own in grouped(runs, lambda run: run.action).items()
    ]
    return [*dates, Text(total, first_of(lines, SUMMED_LINES, "tasks"))]


def _tally(rows: list[Row]) -> str:
    counts = Counter(dotted(row.state, row.flag.partition(":")[0]) or "to run" for row in rows)
    return some((f"{count:,} {words}" for words, count in counts.most_common()), 5)


def _dates(plan: Plan, dag_id: str, dates: list[datetime]) -> str:
    words = stretches(dates, plan.zones[dag_id])
    shown = words if len(words) <= MOST_DATES else [*words[: MOST_DATES - 2], "…", words[-1]]
    return f"{', '.join(shown)} ({counted(len(dates), 'run')})"


def _left(plan: Plan) -> list[Text]:
    texts = []
    for (dag_id, why), runs in grouped(plan.left, lambda run: (run.dag_id, run.why)).items():
        dates = ", ".join(stretches((run.date for run in runs), plan.zones[dag_id]))
        dag: Line = (Name(dag_id), " ") if len(plan.zones) > 1 else ()
        texts.append(Text((*dag, Strong(dates), f" · leave: {why}")))
    return texts


def _left_summed(plan: Plan) -> list[Text]:
    counts = Counter(run.why for run in plan.left).most_common()
    lines: list[Line] = [(f"{counted(count, 'run')}: {clip(why, 100)}",) for why, count in counts]
    return [Text((Strong("Leave"),), first_of(lines, 4))] if lines else []
