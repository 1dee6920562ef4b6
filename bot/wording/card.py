"""A case's card, in each of its states."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.commands import echo
from bot.config.settings import MEMBERS
from bot.model.case import UNDER_WAY, Case, PlanState
from bot.model.limits import PROPOSAL_LIFE
from bot.model.names import counted, some
from bot.model.plan import Concern, Plan
from bot.model.request import Offer
from bot.policy import Need
from bot.wording.heading import VERBS, deed, manner, question, scope, what
from bot.wording.listing import grouped, listing
from bot.wording.notices import chain, edge, notice_line
from bot.wording.outcome import controls, result, went_well
from bot.wording.parts import (
    Action,
    Button,
    Line,
    Mention,
    Part,
    Piece,
    Small,
    Strong,
    Text,
    Title,
    clip,
    dotted,
    first_of,
    offered,
    row,
)
from bot.wording.progress import progress

MOST_NOTICES, NOTICE_CHARACTERS, MOST_EDGES = 6, 450, 6
VOID = frozenset({PlanState.CANCELLED, PlanState.EXPIRED})
_UNDECIDED = frozenset({PlanState.SHOWN, PlanState.PROPOSED})


@dataclass(frozen=True)
class Card:
    parts: list[Part]
    simpler: list[Part]  # should Slack reject the parts
    lists_every_task: bool


def card(case: Case, needs: Sequence[Need], command: str, now: datetime) -> Card:
    plan = case.plan
    top: list[Part] = [Title(_title(case)), scope(plan)]
    foot = [Small(clip(f"{command} {echo(plan.request)}", 400)), _people(case, needs), _reference(case)]
    if case.state in VOID:
        why = case.why or "Nobody approved it in time."
        again = offered([Offer("Preview again", plan.request)])
        parts = [*top, Text((f"{clip(why, 300)} Nothing was written.",)), *row(*again), *foot]
        return Card(parts, parts[:3], lists_every_task=True)

    tasks = listing(plan, case.progress)
    body: list[Part] = [*_status(case, now), *tasks.texts]
    is_whole = tasks.is_whole
    if case.state in _UNDECIDED:
        body += _warnings(_without_repeats(plan) if is_whole else plan)
        is_whole = is_whole and _are_warnings_whole(plan)
    if plan.request.reason:
        body.append(Text((Strong("Reason: "), clip(plan.request.reason, 500))))
    if case.state in _UNDECIDED:
        body += manner(plan)
    if case.state is PlanState.SHOWN and plan.steps:
        body.append(Text(("Nothing was written. To get an Approve button, send it without --dry-run.",)))
    if case.state is PlanState.PROPOSED:
        body += _who_must_approve(case, needs)

    buttons, full_list = _decisions(case), Button("Full list", Action.FULL_LIST, case.id)
    apology = Text(("Slack would not take the whole card. The tasks and the notices are in the full list.",))
    return Card(
        [*top, *body, *row(*buttons, *([] if is_whole else [full_list])), *foot],
        [top[0], apology, *row(*buttons, full_list), *foot[1:]],
        tasks.is_whole,
    )


def _title(case: Case) -> str:
    plan = case.plan
    _, doing, done = VERBS[plan.request.verb]
    if case.state in _UNDECIDED:
        return question(plan)
    if case.state is PlanState.APPROVED:
        return f"{doing} {what(plan)}"
    if case.state is PlanState.FINISHED:
        return f"{done} {what(plan)}" if went_well(case) else f"Not all done: {deed(plan)}"
    return f"{case.state.value.capitalize()}: {deed(plan)}"


def _status(case: Case, now: datetime) -> list[Part]:
    why: list[Part] = [Text((clip(case.why, 300),))] if case.why else []
    if case.state in UNDER_WAY:
        return [*why, *progress(case, now)]
    return [Text((Strong(result(case)),)), *why] if case.progress else []


def _without_repeats(plan: Plan) -> Plan:
    """A mark's list has a heading of its own for what then runs."""
    kept = (each for each in plan.notices if not (plan.request.mark_as and each.concern is Concern.ALSO_RUNS))
    return replace(plan, notices=tuple(kept))


def _warnings(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    if plan.links:
        edges = first_of([edge(link) for link in plan.links], MOST_EDGES)
        parts.append(Text((Strong("Order: "), chain(plan)), edges))
    for notice in plan.notices[:MOST_NOTICES]:
        parts += [Text(notice_line(notice, NOTICE_CHARACTERS)), *row(*offered(notice.offers[:5]))]
    if (more := len(plan.notices) - MOST_NOTICES) > 0:
        parts.append(Text((f"{counted(more, 'more notice is', 'more notices are')} in the full list.",)))
    return parts


def _are_warnings_whole(plan: Plan) -> bool:
    are_short = all(len(notice.text) <= NOTICE_CHARACTERS for notice in plan.notices)
    return are_short and len(plan.notices) <= MOST_NOTICES and len(plan.links) <= MOST_EDGES


def _decisions(case: Case) -> list[Button]:
    if case.state is not PlanState.PROPOSED:
        return controls(case)
    return [Button("Approve", Action.APPROVE, case.id, "primary"), Button("Cancel", Action.CANCEL, case.id)]


def _who_must_approve(case: Case, needs: Sequence[Need]) -> list[Part]:
    """Only approvers who are needed are mentioned, since a mention notifies them."""
    if not needs:
        return [Text(("Nobody may approve this: no rule in the bot's config matches it any more.",))]
    if _is_alone(needs):
        return []
    lines: list[Line] = []
    alike = grouped(
        needs, lambda n: (n.missing(case.requester, case.approvers), n.alone is None, n.rule.approvers)
    )
    for (missing, needs_others, approvers), same in alike.items():
        names = some((dag_id for need in same for dag_id in need.dag_ids), 2)
        dags = f" for {clip(names, 100)}" if len(alike) > 1 else ""
        if missing and needs_others:
            count = counted(missing, "more approval" if case.approvers else "approval")
            others = [each for each in approvers if each != case.requester.id]
            lines.append((Strong(f"Needs {count}"), f"{dags} from ", *_any_of(others, case)))
        elif missing:
            lines.append((Strong("Needs approval"), f"{dags} from {case.requester.name}, or its approvers."))
    return [Text(line) for line in first_of(lines, 6, "rules")]


def _is_alone(needs: Sequence[Need]) -> bool:
    return bool(needs) and all(need.alone is not None for need in needs)


def _any_of(people: Collection[str], case: Case) -> Line:
    if MEMBERS in people:
        return (f"anyone but {case.requester.name}.",)
    if not people:
        return ("someone else, but its rule names nobody else. Ask whoever runs the bot.",)
    pieces: list[Piece] = [piece for each in people for piece in (" or ", Mention(each))]
    return (*pieces[1:], ".")


def _people(case: Case, needs: Sequence[Need]) -> Small:
    asked = f"Asked by {case.requester.name}"
    if case.state is PlanState.PROPOSED and _is_alone(needs):
        asked += ", who may approve it alone"
    approved = f"approved by {some(each.name for each in case.approvers)}" if case.approvers else None
    return Small(dotted(asked, approved))


def _reference(case: Case) -> Small:
    if case.state is PlanState.PROPOSED:
        return Small(f"Plan {case.id} · expires", case.asked + PROPOSAL_LIFE)
    return Small(f"Plan {case.id}")
