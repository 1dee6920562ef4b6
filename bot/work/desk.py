"""Everything that a person can ask of the bot. Each call is authorised here, and raises Refusal for a no."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import structlog

from bot.model import limits
from bot.model.answer import Answer, Passage
from bot.model.case import Case, Person, Place, PlanState
from bot.model.names import counted, some
from bot.model.plan import Concern, Notice, Plan
from bot.model.request import Offer, Refusal, Request, Verb
from bot.policy import Need
from bot.store.cases import Cases
from bot.store.decisions import Claimed, Decisions, Frozen
from bot.work.airflows import Airflows
from bot.work.inspect import QUESTIONS, answer
from bot.work.inspect.history import history
from bot.work.propose import propose, propose_remainder

log = structlog.get_logger()

_TOO_LATE = {
    PlanState.SHOWN: "This card has nothing to decide.",
    PlanState.PROPOSED: "This plan has not been approved, so nothing is running.",
    PlanState.APPROVED: "This plan has been approved already, and is running.",
    PlanState.HELD: "This plan has been approved, and is held. Press Resume or Stop.",
    PlanState.STOPPING: "This plan has been stopped. The bot is only watching what it had sent.",
    PlanState.FINISHED: "This plan has finished. Its thread says how.",
    PlanState.STOPPED: "This plan was stopped. Its thread says how far it got.",
    PlanState.CANCELLED: "This plan was cancelled, and nothing was written.",
    PlanState.EXPIRED: "This plan expired, and nothing was written.",
}


class Desk:
    def __init__(self, airflows: Airflows, cases: Cases, on_change: Callable[[], None]) -> None:
        """`on_change` is called after each decision, to wake the loop and the card updater."""
        self.airflows = airflows
        self.cases = cases
        self._policy = airflows.policy
        self._decisions = Decisions(cases)
        self._on_change = on_change

    def admit(self, command_id: str, person: Person) -> bool:
        """Call first for each command, and each button that asks something. False for a redelivery."""
        count = self.cases.count_command(command_id, person.id)
        if count is None:
            return False
        _require_member(person)
        if count > limits.COMMANDS_A_MINUTE:
            raise Refusal(
                f"That is more than {limits.COMMANDS_A_MINUTE} commands in a minute. Wait a moment; "
                "one command can cover many dates and DAGs."
            )
        return True

    def ask(self, person: Person, request: Request, place: Place) -> Case | Answer:
        """A case, whose card goes to the channel, or a private answer. Help is the grammar's to give."""
        _require_member(person)
        if request.verb is Verb.FREEZE:
            return self._freeze(person, request.reason)
        if request.verb is Verb.THAW:
            return self._thaw(person)
        if request.verb is Verb.HISTORY:
            return history(self.airflows, self.cases, person, request)
        if request.verb in QUESTIONS:
            return answer(self.airflows, person, request)
        return self._open(propose(self.airflows, person, request), person, place)

    def offered(self, offer_id: str) -> Request:
        """The request behind a button; its id comes from `cases.keep_offers`."""
        if request := self.cases.offer(offer_id):
            return request
        raise Refusal("This bot does not know that button. Type the command instead.")

    def retry(self, plan_id: str, person: Person, place: Place) -> Case:
        """A new plan for what failed or was not sent."""
        case = self.read(plan_id, person)
        if case.state not in {PlanState.FINISHED, PlanState.STOPPED}:
            raise self._too_late(plan_id)
        return self._open(propose_remainder(self.airflows, person, case), person, place)

    def _open(self, plan: Plan, person: Person, place: Place) -> Case:
        warnings = []
        if plan.steps and (frozen := self._decisions.frozen()):
            warnings.append(_while_frozen(frozen))
        if holder := self._decisions.holder(plan):
            warnings.append(self._held_by(holder))
        notices = (*(Notice(Concern.WILL_NOT_START, text) for text in warnings), *plan.notices)
        case = self.cases.add(replace(plan, notices=notices), person, place)
        log.info("proposed", plan=case.id, env=plan.env, steps=len(plan.steps), by=person.id)
        return case

    def needs(self, case: Case) -> list[Need]:
        """Who may approve a proposal, for its card. Nobody, once no rule matches one of its DAGs."""
        with suppress(Refusal):
            return self._policy.needs(case.plan, self._decisions.confirmed_alone(case.requester))
        return []

    def read(self, plan_id: str, person: Person) -> Case:
        _require_member(person)
        case = self.cases.get(plan_id)
        if case is None:
            raise Refusal("This bot does not know that plan, so it did nothing. Type the command again.")
        for dag_id in case.plan.dag_ids:
            self._policy.check(person, case.plan.env, dag_id, to_write=False)
        return case

    def approve(self, plan_id: str, person: Person) -> None:
        _require_member(person)
        case = self.cases.get(plan_id) or self.read(plan_id, person)
        if case.plan.env not in self.airflows.servers:
            raise Refusal(f"This bot no longer has the Airflow {case.plan.env}. Type the command again.")

        def judge(earlier: tuple[Person, ...], confirmed_this_hour: int) -> int | None:
            needs = self._policy.needs(case.plan, confirmed_this_hour)
            unmet = [need for need in needs if need.missing(case.requester, earlier)]
            if any(each.id == person.id for each in earlier):
                raise Refusal("You have approved this plan already. It needs someone else as well.")
            if not any(need.accepts(person, case.requester) for need in unmet or needs):
                raise Refusal(_why_not(person, case, unmet))
            everyone = (*earlier, person)
            if any(need.missing(case.requester, everyone) for need in needs):
                return None
            others = [each for each in everyone if each.id != case.requester.id]
            return max((need.alone or 0 for need in needs if need.missing(case.requester, others)), default=0)

        self._decide("approved", plan_id, person, lambda: self._decisions.approve(case, person, judge))

    def cancel(self, plan_id: str, person: Person) -> None:
        self._require_part(plan_id, person)
        why = f"Cancelled by {person.name}."
        self._decide("cancelled", plan_id, person, lambda: self._decisions.cancel(plan_id, person, why))

    def withdraw(self, plan_id: str, why: str) -> None:
        """Cancel a proposal whose card cannot be shown."""
        self._decisions.cancel(plan_id, None, why)

    def stop(self, plan_id: str, person: Person) -> None:
        self._require_part(plan_id, person)
        self._decide("stopped", plan_id, person, lambda: self._decisions.stop(plan_id, person))

    def resume(self, plan_id: str, person: Person) -> None:
        self.read(plan_id, person)
        self._decide("resumed", plan_id, person, lambda: self._decisions.resume(plan_id, person))

    def _require_part(self, plan_id: str, person: Person) -> None:
        """Saying no is safe, so a say in one of the plan's DAGs is enough."""
        case = self.cases.get(plan_id)
        dag_ids = case.plan.dag_ids if case else []
        if not (case and any(self._policy.may_read(person, case.plan.env, each) for each in dag_ids)):
            self.read(plan_id, person)

    def _decide(self, what: str, plan_id: str, person: Person, transition: Callable[[], bool]) -> None:
        try:
            has_moved = transition()
        except Frozen as frozen:
            raise Refusal(_while_frozen(str(frozen))) from None
        except Claimed as claimed:
            raise Refusal(self._held_by(claimed.plan_id)) from None
        if not has_moved:
            raise self._too_late(plan_id)
        log.info(what, plan=plan_id, by=person.id)
        self._on_change()

    def _too_late(self, plan_id: str) -> Refusal:
        self._decisions.expire_proposals()
        case = self.cases.get(plan_id)
        assert case is not None
        is_void = case.state in {PlanState.CANCELLED, PlanState.EXPIRED}
        return Refusal(
            _TOO_LATE[case.state], *([Offer("Preview again", case.plan.request)] if is_void else [])
        )

    def _held_by(self, plan_id: str) -> str:
        holder = self.cases.get(plan_id)
        assert holder is not None
        return (
            f"Plan {holder.id}, asked by {holder.requester.name}, holds some of these tasks. "
            "Wait until it ends, or stop it."
        )

    def _freeze(self, person: Person, reason: str | None) -> Answer:
        if not (self._policy.is_requester(person) or self._policy.is_approver(person)):
            raise Refusal("Only a requester or an approver may freeze the bot. Ask one of them.")
        try:
            held = self._decisions.freeze(
                person, f"Frozen by {person.name}{f': {reason}' if reason else '.'}"
            )
        except Frozen as frozen:
            raise Refusal(_while_frozen(str(frozen))) from None
        self._on_change()
        text = f"Frozen: the bot sends nothing new, and {counted(held, 'plan is', 'plans are')} held."
        return (Passage(text, offers=(Offer("Thaw", Request(Verb.THAW)),)),)

    def _thaw(self, person: Person) -> Answer:
        if not self._policy.is_approver(person):
            raise Refusal("Only an approver may thaw the bot. Ask one of them.")
        if not self._decisions.thaw(person):
            raise Refusal("The bot is not frozen, so there is nothing to thaw.")
        held = self.cases.count(PlanState.HELD)
        waiting = f" {counted(held, 'held plan waits', 'held plans wait')} for Resume." if held else ""
        return (Passage(f"Thawed: plans can be approved again.{waiting}"),)


def _require_member(person: Person) -> None:
    if not person.is_member:
        raise Refusal("Only full members of this workspace may use the bot. Ask one of them.")


def _while_frozen(frozen: str) -> str:
    return f"Nothing new is sent until an approver thaws the bot. {frozen}"


def _why_not(person: Person, case: Case, unmet: list[Need]) -> str:
    dags = some(dag_id for need in unmet for dag_id in need.dag_ids)
    if person.id != case.requester.id:
        return f"You may not approve changes to {dags}. The card says who may."
    return (
        f"Someone else must approve this. The rule for {dags} lets you confirm alone only reruns of failed "
        f"tasks, up to {min(need.rule.self_approve_up_to for need in unmet):,} an hour. "
        "The card says who may."
    )
