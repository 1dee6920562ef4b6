"""Reading all that a planner needs to know about one DAG."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime

from bot.airflow.errors import TooMany
from bot.model import limits
from bot.model.dag import Key, State
from bot.model.request import Refusal, Request, Verb
from bot.planning.assemble import refuse_past
from bot.planning.calendar.dates import JIFFY, Window
from bot.planning.drafting import drafted
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection, states_of, wants_only_failures
from bot.planning.subject import Draft, Subject
from bot.work.advance.companion import COMPANION
from bot.work.airflows import Visit
from bot.work.finding import RECENT, Found
from bot.work.propose.ahead import Ahead
from bot.work.reading import (
    guarded_in,
    protected_in,
    read_views,
    unsuccessful,
    views_of,
    with_mapped_groups,
)


def read_draft(
    visit: Visit,
    found: Found,
    ahead: Ahead,
    *,
    failed_within: Window | None = None,
    redo: Mapping[str, frozenset[Key]] | None = None,
) -> Draft:
    airflow, request, dag = visit.airflow, visit.request, found.dag
    if dag.dag_id == COMPANION and request.verb in {Verb.CLEAR, Verb.TRIGGER}:
        raise Refusal(
            f"{COMPANION} runs other DAGs past their rules, so only the bot starts it. Name that DAG."
        )
    rule = visit.policy.rule_for(visit.env, dag.dag_id)
    involves_backfills = found.missing or any(run.run_type == "backfill" for run in found.runs)
    graph = ahead.graph(found)
    selection = Selection(request, graph, dag.dag_id, is_one_of_many=not visit.request.names_one_dag)
    views = _read_views(visit, found, ahead, graph, selection, bool(redo))
    is_new = bool(found.missing) or request.verb is Verb.TRIGGER
    graph, views = with_mapped_groups(airflow, dag.dag_id, graph, views, is_new)
    needs_companion = involves_backfills and not airflow.abilities.has_backfills
    companion = airflow.dag(COMPANION) if needs_companion else None
    protected = protected_in(graph, rule)
    subject = Subject(
        request=request,
        dag=dag,
        graph=graph,
        zone=found.zone,
        abilities=airflow.abilities,
        now=visit.now,
        pace=visit.pace,
        views=views,
        has_every_run=found.has_every_run,
        missing=found.missing,
        windows=found.windows,
        failed_within=failed_within,
        redo=redo or {},
        protected=protected,
        guarded=guarded_in(airflow, views, protected),
        previous=_previous(visit, found, graph) if graph.depends_on_past else {},
        recent=found.recent,
        active=ahead.active(dag.dag_id),
        backfills=airflow.backfills(dag.dag_id) if involves_backfills else (),
        links=ahead.links(dag.dag_id),
        has_companion=companion is not None and not companion.is_paused and not companion.is_stale,
    )
    draft = drafted(subject, selection)
    _refuse_protected_elsewhere(visit, draft)
    return draft


def _read_views(
    visit: Visit, found: Found, ahead: Ahead, graph: Graph, selection: Selection, is_retry: bool
) -> list[RunView]:
    request = visit.request
    successes = _selectable_successes(request, selection)
    if successes and states_of(request) is None and not is_retry:
        runs = len(found.runs) * (request.verb is not Verb.BACKFILL or request.reset_dagruns)
        count = runs * len(successes) + len(found.missing) * len(graph.tasks)
        refuse_past(limits.TASK_INSTANCES, count, "task instances")
    if (rows := ahead.rows.get(found.dag.dag_id)) is not None:
        return views_of(graph, found.runs, rows)
    try:
        return read_views(visit.airflow, graph, found.runs, successes, request.from_failed or is_retry)
    except TooMany as many:
        refuse_past(limits.TASK_INSTANCES, many.count, "task instances")
        raise


def _selectable_successes(request: Request, selection: Selection) -> Collection[str]:
    states = states_of(request)
    alike = {State.SUCCESS, State.NONE}  # unread, a success looks like a task that the run lacks
    only_failures = wants_only_failures(request) or (states is not None and not states & alike)
    return () if only_failures else selection.task_ids


def _previous(visit: Visit, found: Found, graph: Graph) -> dict[datetime, RunView]:
    """For each date, the run that depends_on_past looks at: with catchup, manual runs do not count."""
    airflow, dag = visit.airflow, found.dag
    dates = sorted(
        [*(run.date for run in found.runs if run.is_dated), *(t.logical_date for t in found.missing)]
    )
    if not dates:
        return {}
    runs = [
        *airflow.runs_before(dag.dag_id, dates[0] - JIFFY, RECENT)[::-1],
        *airflow.runs(dag.dag_id, dates[0], dates[-1]),
    ]
    runs = [run for run in runs if run.is_dated and not (dag.catchup and run.run_type == "manual")]
    places = {date: bisect_left(runs, date, key=lambda run: run.date) - 1 for date in dates}
    needed = sorted({place for place in places.values() if place >= 0})
    views = dict(zip(needed, unsuccessful(airflow, graph, [runs[place] for place in needed]), strict=True))
    return {date: views[place] for date, place in places.items() if place >= 0}


def _refuse_protected_elsewhere(visit: Visit, draft: Draft) -> None:
    """A run that Airflow starts in another DAG cannot be kept from that DAG's protected tasks."""
    tasks = (task for task in draft.tasks() if task.may_run)
    is_backfill = visit.request.verb is Verb.BACKFILL
    again = {task.task_id for task in tasks if task.state is State.SUCCESS or is_backfill}
    for link in draft.subject.links:
        rule, name = visit.policy.rule_for(visit.env, link.target), link.task_id or ""
        if not (link.starts_target and name in again and rule and rule.protect):
            continue
        if protected := sorted(protected_in(Graph(visit.airflow.tasks(link.target)), rule)):
            raise Refusal(
                f"{name} starts {link.target}, which would run its protected task {protected[0]} again. "
                f"Leave it out with --exclude {name}."
            )


def as_fed(visit: Visit, dag_id: str) -> Visit:
    """For a DAG that the named ones feed: the state options hold there too, the task options do not."""
    request = visit.request
    fed = Request(
        Verb.CLEAR,
        dag_id,
        request.when,
        only_failed=request.only_failed,
        only_running=request.only_running,
        states=request.states,
        from_failed=request.from_failed,
        tz=request.tz,
        recursive=True,
        env=request.env,
    )
    return replace(visit, request=fed)
