"""Retry remaining: the failed, the unsent and their dependants, under the original selection."""

from dataclasses import replace

from bot.model.case import Case, Person, StepState
from bot.model.dag import Key
from bot.model.plan import Concern, Effect, Kind, Notice, Plan
from bot.model.request import Refusal, Verb
from bot.model.when import Instant, RunId, Span
from bot.planning.subject import Draft
from bot.work.airflows import Airflows
from bot.work.finding import Found, find
from bot.work.propose.ahead import Ahead
from bot.work.propose.chain import chained
from bot.work.propose.drafts import as_fed, read_draft
from bot.work.propose.plans import finished, propose, with_days
from bot.work.propose.several import draft_each


def propose_remainder(airflows: Airflows, person: Person, case: Case) -> Plan:
    plan, request = case.plan, case.plan.request
    whens: dict[str, list[RunId | Span]] = {}
    redo: dict[str, dict[str, frozenset[Key]]] = {}
    for step, progress in zip(plan.steps, case.progress, strict=True):
        if progress.state is StepState.SUCCEEDED:
            continue
        created = {ending.date: ending.run_id for ending in progress.endings}
        if not progress.endings and all(run.run_id is None and run.tick is None for run in step.runs):
            return propose(airflows, person, request)  # a pause, or a run for now
        for run in step.runs:
            run_id, instant = run.run_id or created.get(run.date), Instant(run.date)
            whens.setdefault(step.dag_id, []).append(RunId(run_id) if run_id else Span(instant, instant))
            is_sent = progress.state is not StepState.LEFT_ALONE
            if run_id and step.kind is not Kind.MARK and (is_sent or request.is_by_failure_time):
                keys = frozenset(task.key for task in run.tasks if task.effect is not Effect.PLACEHOLDER)
                redo.setdefault(step.dag_id, {})[run_id] = keys
    if not whens:
        raise Refusal("Everything in that plan succeeded, so nothing remains.")
    whole = airflows.visit(person, replace(request, env=plan.env))
    exact = replace(whole, request=replace(whole.request, past=False, future=False))
    fed = {link.target for link in plan.links}

    visits = {dag_id: as_fed(exact, dag_id) if dag_id in fed else exact for dag_id in whens}

    def find_again(ahead: Ahead, dag_id: str) -> Found:
        visit, dag, when = visits[dag_id], ahead.dag(dag_id), tuple(whens[dag_id])
        fills, history = visit.request.verb is Verb.BACKFILL, ahead.history(dag_id)
        return with_days(
            visit, find(visit, dag, when, with_missing=fills, zone=plan.zones[dag_id], history=history)
        )

    def draft(ahead: Ahead, found: Found) -> Draft:
        return read_draft(visits[found.dag.dag_id], found, ahead, redo=redo.get(found.dag.dag_id))

    drafts, notices = draft_each(whole, list(whens), find_again, draft)
    has_steps = any(each.steps for each in drafts)
    text = "Only what remains of plan {}." if has_steps else "Nothing of plan {} is still failed or unsent."
    notices.append(Notice(Concern.NOTE, text.format(case.id)))
    chain = chained(drafts, plan.links) if plan.links else None
    return finished(whole, plan.zone, chain.drafts if chain else drafts, notices, chain)
