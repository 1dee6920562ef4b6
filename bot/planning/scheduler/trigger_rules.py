"""What a trigger rule makes of the states before a task. Only which states occur matters, not how often."""

from collections.abc import Set
from functools import lru_cache

from bot.model.dag import FAILED, State

NEVER_ENDS = State.SCHEDULED  # stands for a task that waits for something outside the plan
ON_FAILURE = frozenset({"one_failed", "all_failed"})
EAGER = frozenset({"always", "dummy", "one_success", "one_failed", "one_done"})  # these do not wait for all

RUNS = State.SUCCESS
_SKIPPED, _BLOCKED = State.SKIPPED, State.UPSTREAM_FAILED

States = frozenset[State]


@lru_cache(maxsize=1_000)
def possible_verdicts(rule: str, standing: States, coming: tuple[States, ...]) -> States:
    """`standing` is there already. Each of `coming` will end in one of its states, in any order."""
    if coming and (early := verdict(rule, standing | {NEVER_ENDS})) is not NEVER_ENDS:
        return frozenset({early})
    finals = {standing}
    for states in coming:
        finals = {final | {state} for final in finals for state in states}
    found = {verdict(rule, final) for final in finals}
    # The scheduler acts on whichever it sees first, a skip or a failure.
    if rule == "all_success" and coming and any(_SKIPPED in final for final in finals):
        found.add(_SKIPPED)
    return frozenset(found)


def verdict(rule: str, before: Set[State]) -> State:
    """SUCCESS if the task runs, or else SKIPPED, UPSTREAM_FAILED or NEVER_ENDS."""
    if not before or rule in {"always", "dummy"}:
        return RUNS
    failed, succeeded, skipped = bool(before & FAILED), State.SUCCESS in before, _SKIPPED in before
    early, late = None, RUNS  # as soon as it is known, and once all have ended
    match rule:
        case "all_success":
            early = _BLOCKED if failed else _SKIPPED if skipped else None
        case "all_failed":
            early = _SKIPPED if succeeded or skipped else None
        case "all_skipped":
            early = _SKIPPED if succeeded or failed else None
        case "none_failed":
            early = _BLOCKED if failed else None
        case "none_skipped":
            early = _SKIPPED if skipped else None
        case "none_failed_min_one_success" | "none_failed_or_skipped":
            early, late = _BLOCKED if failed else None, RUNS if succeeded else _SKIPPED
        case "all_done_min_one_success":
            early, late = _SKIPPED if skipped else None, RUNS if succeeded else _BLOCKED
        case "one_success":
            early, late = RUNS if succeeded else None, _BLOCKED if failed else _SKIPPED
        case "one_failed":
            early, late = RUNS if failed else None, _SKIPPED
        case "one_done":
            early, late = RUNS if succeeded or State.FAILED in before else None, _SKIPPED
    return early or (NEVER_ENDS if NEVER_ENDS in before else late)
