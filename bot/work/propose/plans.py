"""A plan for a typed request: over one DAG, many, or those that failed in a window."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import re2

from bot.model.case import Person
from bot.model.names import counted, did_you_mean, some
from bot.model.plan import Concern, Notice, Plan
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.when import When
from bot.model.zone import Zone
from bot.planning.assemble import assemble
from bot.planning.calendar.dates import Window
from bot.planning.drafting import say_what_was_found
from bot.planning.subject import Draft
from bot.planning.verbs.trigger import days_of, refuse_dates_on_a_schedule
from bot.work.airflows import Airflows, Visit, refuse_too_many_dags
from bot.work.finding import Found, find
from bot.work.propose.ahead import Ahead
from bot.work.propose.chain import Chain, follow
from bot.work.propose.drafts import read_draft
from bot.work.propose.nearby import say_what_has_no_run
from bot.work.propose.outage import outage_of
from bot.work.propose.several import draft_each


def propose(airflows: Airflows, person: Person | None, request: Request) -> Plan:
    visit = airflows.visit(person, request)
    outage = outage_of(visit)
    whens = outage.whens if outage else dict.fromkeys(visit.dag_ids(), request.when)
    refuse_too_many_dags(len(whens))
    if not outage and len(whens) == 1 and not request.dag_regex and request.dag == f"*{next(iter(whens))}*":
        visit = replace(visit, request=replace(visit.request, dag=next(iter(whens))))  # it was bold text
    window = outage.window if outage else None
    drafts, notices = draft_each(
        visit, list(whens), partial(_find, visit, whens), partial(_draft, visit, window)
    )
    _refuse_unknown_tasks(visit, drafts)
    chain = follow(visit, drafts) if request.recursive else None
    notices += outage.notices if outage else ()
    if not any(draft.steps for draft in drafts) and len(drafts) > 1:
        text = (
            f"No task is left to select in {counted(len(drafts), 'DAG')}. "
            "The verb status shows what one of them holds."
        )
        notices.append(Notice(Concern.NOTE, text))
    elif len(drafts) == 1:
        say_what_was_found(drafts[0])
    zone = outage.zone if outage else drafts[0].subject.zone
    return finished(visit, zone, chain.drafts if chain else drafts, notices, chain)


def _find(visit: Visit, whens: Mapping[str, When], ahead: Ahead, dag_id: str) -> Found:
    dag, verb = ahead.dag(dag_id), visit.request.verb
    if verb is Verb.TRIGGER:
        refuse_dates_on_a_schedule(visit.request, dag)
    found = find(visit, dag, whens[dag_id], with_missing=verb is Verb.BACKFILL, history=ahead.history(dag_id))
    return with_days(visit, found)


def _draft(visit: Visit, failed_within: Window | None, ahead: Ahead, found: Found) -> Draft:
    draft = read_draft(visit, found, ahead, failed_within=failed_within)
    if visit.request.names_one_dag and visit.request.verb is not Verb.TRIGGER:
        say_what_has_no_run(visit, found, draft)
    return draft


def with_days(visit: Visit, found: Found) -> Found:
    """A trigger's missing dates are the days that have no run."""
    if visit.request.verb is not Verb.TRIGGER:
        return found
    runs = [run for run in found.runs if run.is_dated]
    taken = {run.date.astimezone(found.zone.tz).date() for run in runs}
    instants = {window.first for window in found.windows if (window.last - window.first).total_seconds() < 1}
    days = [
        tick
        for tick in days_of(found.windows, found.zone, visit.now)
        if tick.logical_date not in {run.date for run in runs}
        and (tick.logical_date in instants or tick.logical_date.astimezone(found.zone.tz).date() not in taken)
    ]
    return replace(found, runs=runs, missing=days)


def finished(
    visit: Visit, zone: Zone, drafts: Sequence[Draft], notices: list[Notice], chain: Chain | None
) -> Plan:
    links, inputs = (chain.links, chain.inputs) if chain else ((), None)
    if not chain:
        notices = [*notices, *_split_by_rule(visit, drafts)]
    return assemble(visit.request, visit.env, zone, drafts, visit.pace, notices, links, inputs)


def _refuse_unknown_tasks(visit: Visit, drafts: Sequence[Draft]) -> None:
    names = {name for draft in drafts for name in draft.subject.graph.names}
    for task in (*visit.request.tasks, *visit.request.exclude):
        if drafts and task.name not in names:
            hint = did_you_mean(task.name, names) or " Check the name."
            raise Refusal(f'None of those DAGs has a task or group named "{task.name}".{hint}')


def _split_by_rule(visit: Visit, drafts: Sequence[Draft]) -> list[Notice]:
    dag_ids = [draft.subject.dag.dag_id for draft in drafts if draft.steps]
    groups = list(visit.policy.by_rule(visit.env, dag_ids).values())
    if len(groups) < 2:
        return []
    offers = []
    for group in groups:
        others = tuple(dag_id for dag_id in dag_ids if dag_id not in group)
        part = replace(visit.request, exclude_dags=visit.request.exclude_dags + others)
        if len(group) < len(others):
            part = replace(visit.request, dag=f"^({'|'.join(map(re2.escape, group))})$", dag_regex=True)
        offers.append(Offer(f"Only {some(group, 1)}", part))
    text = f"These DAGs fall under {len(groups)} rules, and each must be satisfied. They can also go apart."
    return [Notice(Concern.NOTE, text, tuple(offers[:5]))]
