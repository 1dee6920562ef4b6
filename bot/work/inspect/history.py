"""Who asked for what, who approved, why, and how it ended."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from heapq import merge
from itertools import islice

from bot.commands import echo
from bot.model.answer import Answer, Passage
from bot.model.case import Case, Event, Happening, Person
from bot.model.names import counted, some
from bot.model.request import Offer, Request, Verb
from bot.model.zone import Zone
from bot.policy import matches
from bot.store.cases import Cases
from bot.work.airflows import Airflows
from bot.work.inspect.words import clock, cut, short_name, tally

SHOWN = 10
SEARCHED = 500  # each plan is read whole


def history(airflows: Airflows, cases: Cases, person: Person, request: Request) -> Answer:
    """Asks no Airflow, so it answers while one is down. Without --env it covers them all."""
    policy, env = airflows.policy, airflows.env_of(request)
    envs = [env] if request.env or request.link_base else list(airflows.servers)
    name = airflows.servers[env].entry.timezone or "UTC"
    zone = Zone(name, name, "")
    is_exact = request.names_one_dag
    if request.dag and is_exact and not any(policy.may_read(person, each, request.dag) for each in envs):
        policy.check(person, env, request.dag, to_write=False)

    def is_wanted(case: Case) -> bool:
        plan = case.plan
        is_about = request.dag is None or any(matches(each, [request.dag]) for each in plan.dag_ids)
        may_read = all(policy.may_read(person, plan.env, each) for each in plan.dag_ids)
        return plan.env in envs and is_about and may_read

    plans = cases.history(request.dag if is_exact else None)
    has_a_part = policy.is_requester(person) or policy.is_approver(person)
    freezes = cases.events(None)[::-1] if request.dag is None and has_a_part else []
    newest_first: Iterator[tuple[datetime, str]] = merge(
        ((case.asked, _of_case(case)) for case in islice(plans, SEARCHED) if is_wanted(case)),
        ((event.at, _of_freeze(event)) for event in freezes),
        reverse=True,
    )
    found = list(islice(newest_first, SHOWN + 1))
    if len(found) > SHOWN or next(plans, None):
        end = "Older ones are left out. Name a DAG, or export them all with rerun-bot audit."
    else:
        end = "That is all" if found else "Nothing has been asked"
        end += ", in the DAGs that you may read."
    failures = Request(Verb.FAILURES, request.dag, env=request.env)
    return (
        Passage(f"History of {request.dag}" if request.dag else "History", "title"),
        Passage(f"{some(envs)} · newest first · times in {zone.words}", "small"),
        *(Passage(f"{clock(at, zone)} · {text}", "headed") for at, text in found[:SHOWN]),
        Passage(end, "small", (Offer("Recent failures", failures),)),
    )


def ending(case: Case) -> str:
    """A step's cause is left out, since it may quote a log or a conf."""
    runs = (
        progress.state.value
        for step, progress in zip(case.plan.steps, case.progress, strict=False)
        for _ in step.runs or [None]
    )
    if not case.progress:
        return case.state.value
    return f"{case.state.value} ({'runs' if case.plan.steps[0].runs else 'DAGs'}: {tally(runs)})"


def _of_case(case: Case) -> str:
    plan = case.plan
    approved = f", approved by {some(each.name for each in case.approvers)}" if case.approvers else ""
    tasks = sum(1 for _ in plan.tasks())
    dags = short_name(plan.dag_ids[0]) if len(plan.dag_ids) == 1 else f"{len(plan.dag_ids):,} DAGs"
    lines = [
        f"{plan.env} · plan {case.id}",
        cut(echo(replace(plan.request, reason=None, env=None)), 150),
        cut(f"Asked by {case.requester.name}{approved}", 120),
        *([f"Reason: {cut(' '.join(plan.request.reason.split()), 120)}"] if plan.request.reason else []),
        f"{counted(tasks, 'task')} in {dags}: {ending(case)}" if tasks else f"{dags}: {ending(case)}",
    ]
    return "\n".join(lines)


def _of_freeze(event: Event) -> str:
    if event.happening is Happening.FROZE:
        return cut(" ".join(event.detail.split()), 300)
    return f"Thawed by {event.person.name}." if event.person else "Thawed."
