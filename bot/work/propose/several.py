"""Drafting a plan's DAGs side by side. One DAG's refusal does not stop the repair of the others."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TypeVar

from bot.model import limits
from bot.model.dag import State
from bot.model.plan import Concern, Notice
from bot.model.request import Refusal
from bot.planning.assemble import refuse_past
from bot.planning.select import wants_only_failures
from bot.planning.subject import Draft
from bot.together import as_read
from bot.work.airflows import Visit
from bot.work.finding import Found
from bot.work.propose.ahead import Ahead

T = TypeVar("T")
R = TypeVar("R")


def draft_each(
    visit: Visit,
    dag_ids: Sequence[str],
    find: Callable[[Ahead, str], Found],
    draft: Callable[[Ahead, Found], Draft],
) -> tuple[list[Draft], list[Notice]]:
    """The notices say what was left out. Past a plan's limits, it refuses without reading the rest."""
    refusals: dict[str, Refusal] = {}
    only_failures = wants_only_failures(visit.request)

    def each(work: Callable[[Ahead, T], R], items: Mapping[str, T]) -> Iterator[R]:
        def attempt(dag_id: str) -> R | None:
            try:
                return work(ahead, items[dag_id])
            except Refusal as refusal:
                refusals[dag_id] = refusal
                return None

        return (result for result in as_read(attempt, items) if result is not None)

    founds, drafts, runs, tasks = {}, [], 0, 0
    with closing(Ahead(visit, dag_ids)) as ahead:
        for found in each(find, {dag_id: dag_id for dag_id in dag_ids}):
            founds[found.dag.dag_id] = found
            runs += sum(not only_failures or run.state is not State.SUCCESS for run in found.runs)
            runs += len(found.missing)
            refuse_past(limits.RUNS, runs, "runs", is_so_far=len(dag_ids) > 1)
        ahead.read_rows(founds.values())
        for made in each(draft, founds):
            drafts.append(made)
            tasks += sum(1 for _ in made.tasks())
            refuse_past(limits.TASK_INSTANCES, tasks, "task instances", is_so_far=len(dag_ids) > 1)
    refused = [(dag_id, refusals[dag_id]) for dag_id in dag_ids if dag_id in refusals]
    if refused and (visit.request.recursive or not any(made.steps for made in drafts)):
        raise refused[0][1]
    return drafts, [Notice(Concern.LEFT_OUT, f"Left out {dag_id}. {no.message}") for dag_id, no in refused]
