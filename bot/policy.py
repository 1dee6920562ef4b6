"""Who may read, ask and approve. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.config.settings import MEMBERS, Rule
from bot.model.case import Person
from bot.model.dag import FAILED
from bot.model.plan import Effect, Kind, Plan
from bot.model.request import Refusal


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def is_among(person: Person, people: Collection[str]) -> bool:
    return person.is_member and not {MEMBERS, person.id, *person.groups}.isdisjoint(people)


@dataclass(frozen=True)
class Need:
    """What one rule asks for before a plan may go."""

    rule: Rule
    dag_ids: tuple[str, ...]
    alone: int | None  # how many tasks the requester would be confirming alone; None if they may not

    def missing(self, requester: Person, approvers: Collection[Person]) -> int:
        """How many more people must approve."""
        has_confirmed = any(each.id == requester.id for each in approvers)
        others = [each for each in approvers if each.id != requester.id]
        if self.alone is not None and has_confirmed:
            return 0
        return max(0, max(1, self.rule.approvals) - sum(is_among(o, self.rule.approvers) for o in others))

    def accepts(self, person: Person, requester: Person) -> bool:
        if person.id == requester.id:
            return self.alone is not None and is_among(person, self.rule.requesters)
        return is_among(person, self.rule.approvers)


class Policy:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules

    @property
    def groups(self) -> set[str]:
        """The user groups that the rules name."""
        named = (each for rule in self._rules for each in (*rule.requesters, *rule.approvers))
        return {each for each in named if each.startswith("S")}

    def rule_for(self, env: str, dag_id: str) -> Rule | None:
        fitting = (rule for rule in self._rules if rule.env in {None, env} and matches(dag_id, rule.dags))
        return next(fitting, None)

    def may_read(self, person: Person | None, env: str, dag_id: str) -> bool:
        """None is whoever holds the config file, at the terminal."""
        rule = self.rule_for(env, dag_id)
        return rule is not None and (person is None or is_among(person, rule.requesters + rule.approvers))

    def may_ask(self, person: Person | None, env: str, dag_id: str) -> bool:
        rule = self.rule_for(env, dag_id)
        return rule is not None and (person is None or is_among(person, rule.requesters))

    def check(self, person: Person | None, env: str, dag_id: str, *, to_write: bool) -> Rule:
        rule = self.rule_for(env, dag_id)
        if rule is None:
            raise Refusal(
                f"{dag_id} on {env} is off limits: no rule in the bot's config matches it. "
                "Ask whoever runs the bot to add one."
            )
        if not (self.may_ask if to_write else self.may_read)(person, env, dag_id):
            act = "ask for changes to" if to_write else "read"
            raise Refusal(
                f"You may not {act} {dag_id} on {env}. Ask someone who may, or have whoever runs the bot "
                "add you to its rule."
            )
        return rule

    def is_requester(self, person: Person) -> bool:
        return any(is_among(person, rule.requesters) for rule in self._rules)

    def is_approver(self, person: Person) -> bool:
        return any(is_among(person, rule.approvers) for rule in self._rules)

    def by_rule(self, env: str, dag_ids: Iterable[str]) -> dict[Rule, list[str]]:
        grouped: dict[Rule, list[str]] = {}
        for dag_id in dag_ids:
            grouped.setdefault(self.check(None, env, dag_id, to_write=True), []).append(dag_id)
        return grouped

    def needs(self, plan: Plan, confirmed_this_hour: int) -> list[Need]:
        """One for each rule that the plan falls under. All must be met."""
        repaired = _repairs(plan)
        only_pauses = all(step.kind is Kind.PAUSE for step in plan.steps)
        needs = []
        for rule, dag_ids in self.by_rule(plan.env, plan.dag_ids).items():
            alone = None
            if rule.approvals == 0 or only_pauses:
                alone = 0
            elif repaired and confirmed_this_hour + repaired <= rule.self_approve_up_to:
                alone = repaired
            needs.append(Need(rule, tuple(dag_ids), alone))
        return needs


def _repairs(plan: Plan) -> int | None:
    """How many failed tasks the plan reruns, if that is all that it does, setups and teardowns aside."""
    if any(step.kind not in {Kind.CLEAR, Kind.COMPANION} for step in plan.steps):
        return None
    tasks = [task for _, _, task in plan.tasks() if task.role not in {"setup", "teardown"}]
    is_repair = all(task.effect is Effect.RERUN and task.state in FAILED for task in tasks)
    return len(tasks) if is_repair else None
