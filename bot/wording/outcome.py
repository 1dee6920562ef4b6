"""The replies in a card's thread: a stall, a hold, and how the plan ended."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from bot.model.case import Case, Ending, Event, Happening, PlanState, StepState
from bot.model.dag import State, label
from bot.model.names import counted, some
from bot.model.plan import PlannedTask
from bot.model.request import Offer, Request, TaskName, Verb
from bot.model.when import RunId
from bot.wording.heading import VERBS, what, where
from bot.wording.listing import grouped
from bot.wording.parts import (
    Action,
    Button,
    Code,
    Line,
    Mention,
    Name,
    Part,
    Small,
    Strong,
    Text,
    clip,
    dotted,
    first_of,
    offered,
    row,
)
from bot.wording.progress import causes, place
from bot.wording.times import length

LINES = 5  # under each heading
_SURPRISE = "ran without being on the card"
_WORST_FIRST = ("unknown", _SURPRISE, "failed", "stuck", "not ", "blocked", "left alone", "marked", "skipped")
_TROUBLE = {
    StepState.UNKNOWN: "Unknown: look in Airflow before trying again",
    StepState.STUCK: "Stuck",
    StepState.LEFT_ALONE: "Left alone",
    StepState.FAILED: "Why",
    StepState.SUCCEEDED: "Note",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    dag_id: str
    ending: Ending
    words: str
    cause: str | None
    is_as_asked: bool


def verdicts(case: Case) -> Iterator[Verdict]:
    for step, progress in zip(case.plan.steps, case.progress, strict=True):
        planned = {task.key: task for run in step.runs for task in run.tasks}
        for ending in progress.endings:
            task = planned.get((ending.task_id, ending.map_index))
            is_marked = bool(task and task.becomes is ending.state)
            is_as_asked = ending.is_listed and (
                is_marked or (ending.has_run and ending.state is State.SUCCESS)
            )
            cause = task.cause if task and not ending.has_run else None
            yield Verdict(step.dag_id, ending, _words(ending, task, is_marked), cause, is_as_asked)


def _words(ending: Ending, task: PlannedTask | None, is_marked: bool) -> str:
    if not ending.is_listed:
        return _SURPRISE
    if ending.state in {State.SUCCESS, State.FAILED} and not ending.has_run:
        return f"marked {ending.state.words}{'' if is_marked else ' without running'}"
    if ending.state is State.FAILED:
        return "failed again" if task and task.state is State.FAILED else "failed"
    said = {
        State.SUCCESS: "succeeded",
        State.UPSTREAM_FAILED: "blocked by a failure upstream",
        State.SKIPPED: "marked skipped" if is_marked else "skipped",
        State.REMOVED: "removed from the DAG",
    }
    return said.get(ending.state, "not finished")


def went_well(case: Case) -> bool:
    return all(each.state is StepState.SUCCEEDED for each in case.progress)


def result(case: Case) -> str:
    """The outcome in one sentence."""
    found = list(verdicts(case))
    counts = Counter(each.words for each in found)
    for step, progress in zip(case.plan.steps, case.progress, strict=True):
        if not progress.endings and progress.state is not StepState.SUCCEEDED:
            words = "not run" if progress.state is StepState.FAILED else progress.state.value
            counts[words] += step.task_count
    counts = +counts
    is_well = went_well(case)
    sign = "✅" if is_well and all(each.is_as_asked for each in found) else "⚠️"
    if any(each.state is StepState.FAILED for each in case.progress):
        sign = "❌"
    if not counts:
        verb = VERBS[case.plan.request.verb]
        return f"{sign} {verb[2] if is_well else f'Could not {verb[0].lower()}'} {what(case.plan)}."
    if is_well and set(counts) == {"succeeded"}:
        return f"{sign} {f'All {len(found):,} tasks' if len(found) > 1 else 'The task'} succeeded."
    (first, most), *rest = sorted(counts.items(), key=lambda pair: _rank(pair[0]))
    tally = [f"{counted(most, 'task')} {first}", *(f"{count:,} {words}" for words, count in rest)]
    return f"{sign} {some(tally, 12)}."


def _rank(words: str) -> int:
    return next((n for n, start in enumerate(_WORST_FIRST) if words.startswith(start)), len(_WORST_FIRST))


def troubles(case: Case) -> list[tuple[str, list[Line]]]:
    """Whatever did not go as asked, under headings."""
    odd = (each for each in verdicts(case) if not each.is_as_asked)
    headed = [
        (words.capitalize(), [_line(case, each) for each in alike])
        for words, alike in grouped(odd, lambda each: each.words).items()
    ]
    headed += [(words, causes(case, frozenset({state}))) for state, words in _TROUBLE.items()]
    return sorted((each for each in headed if each[1]), key=lambda each: _rank(each[0].lower()))


def _line(case: Case, verdict: Verdict) -> Line:
    ending = verdict.ending
    note = dotted(
        ending.state.words if verdict.words in {_SURPRISE, "not finished"} else None,
        f"try {ending.try_number}" if ending.has_run else None,
        verdict.cause and clip(verdict.cause, 120),
    )
    name = Name(clip(label((ending.task_id, ending.map_index)), 60))
    return (*place(case.plan, verdict.dag_id, ending.date), " ", name, f" {note}")


def reply(case: Case, event: Event) -> list[Part]:
    """Its first part says enough alone, should Slack reject the rest."""
    requester = Mention(case.requester.id)
    if event.happening is Happening.ENDED:
        return [Text((requester, " ", Strong(result(case)))), *_ended(case)]
    state = "⏸️ Held" if event.happening is Happening.HELD else "⏳ Stalled"
    text = Text((requester, " ", Strong(f"{state}: {where(case.plan)}."), f" {clip(event.detail, 1_500)}"))
    return [text, *row(*controls(case))] if event.happening is Happening.HELD else [text]


def controls(case: Case) -> list[Button]:
    resume = [Button("Resume", Action.RESUME, case.id, "primary")] if case.state is PlanState.HELD else []
    is_going = case.state in {PlanState.APPROVED, PlanState.HELD}
    return [*resume, Button("Stop", Action.STOP, case.id, "danger")] if is_going else []


def _ended(case: Case) -> list[Part]:
    headed = troubles(case)
    most = LINES if len(headed) <= 3 else 2
    parts: list[Part] = [Text((clip(case.why, 300),))] if case.why else []
    parts += [Text((Strong(heading),), first_of(lines, most)) for heading, lines in headed]
    buttons = []
    if not went_well(case):
        buttons.append(Button("Retry remaining", Action.RETRY, case.id, "primary"))
    buttons += offered(_next_steps(case))
    if any(len(lines) > most for _, lines in headed):
        buttons.append(Button("Full list", Action.FULL_LIST, case.id))
    took = f"took {length(case.ended - case.approved)}" if case.ended and case.approved else None
    return [*parts, *row(*buttons), Small(dotted(where(case.plan), case.plan.env, took, f"plan {case.id}"))]


def _next_steps(case: Case) -> Iterator[Offer]:
    failed = [v for v in verdicts(case) if v.ending.state is State.FAILED and not v.is_as_asked]
    if not failed:
        return
    env, tz = case.plan.request.env, case.plan.request.tz
    dag_id, first = failed[0].dag_id, failed[0].ending
    task = TaskName(first.task_id, first.map_index if first.map_index >= 0 else None)
    yield Offer("Show log", Request(Verb.LOGS, dag_id, (RunId(first.run_id),), (task,), env=env, tz=tz))
    if all(each.dag_id == dag_id for each in failed):
        runs = tuple(dict.fromkeys(RunId(each.ending.run_id) for each in failed))
        tasks = tuple(dict.fromkeys(TaskName(each.ending.task_id) for each in failed))
        mark = Request(
            Verb.MARK, dag_id, runs, tasks, states=(State.FAILED,), mark_as=State.SUCCESS, env=env, tz=tz
        )
        yield Offer("Mark success", mark)


def errors(case: Case) -> list[Part]:
    """Log text, so for the requester's eyes only."""
    counts = Counter(each.error for each in case.progress if each.error)
    lines = [
        f"{clip(error, 400)}{f' (in {n:,} runs)' if n > 1 else ''}" for error, n in counts.most_common(5)
    ]
    return [Text((f"From the logs of {where(case.plan)}:",)), Code("\n".join(lines))] if lines else []
