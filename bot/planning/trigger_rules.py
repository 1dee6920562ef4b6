"""What a trigger rule makes of the states before a task. Only which states occur matters, not how often."""

from collections.abc import Set

from bot.model.dag import FAILED, State

NEVER_ENDS = State.SCHEDULED  # stands for a task that waits for something outside the plan
ON_FAILURE = frozenset({"one_failed", "all_failed"})

_RUNS = State.SUCCESS
_SKIPPED, _BLOCKED = State.SKIPPED, State.UPSTREAM_FAILED


def verdict(rule: str, before: Set[State]) -> State:
    """SUCCESS if the task runs, or else SKIPPED, UPSTREAM_FAILED or NEVER_ENDS."""
    if not before or rule in {"always", "dummy"}:
        return _RUNS
    failed, succeeded, skipped = bool(before & FAILED), State.SUCCESS in before, _SKIPPED in before
    early, late = None, _RUNS  # as soon as it is known, and once all have ended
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
            early, late = _BLOCKED if failed else None, _RUNS if succeeded else _SKIPPED
        case "all_done_min_one_success":
            early, late = _SKIPPED if skipped else None, _RUNS if succeeded else _BLOCKED
        case "one_success":
            early, late = _RUNS if succeeded else None, _BLOCKED if failed else _SKIPPED
        case "one_failed":
            early, late = _RUNS if failed else None, _SKIPPED
        case "one_done":
            early, late = _RUNS if succeeded or State.FAILED in before else None, _SKIPPED
    return early or (NEVER_ENDS if NEVER_ENDS in before else late)
