"""One DAG's draft, by the request's verb."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.model.dag import FAILED, State
from bot.model.names import counted, some
from bot.model.plan import Concern
from bot.model.request import Offer, Refusal, Verb
from bot.model.when import RunId
from bot.planning.obstacles import about_dag, say_what_holds_the_dag
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection, states_of
from bot.planning.subject import Draft, Subject
from bot.planning.verbs.backfill import plan_backfill
from bot.planning.verbs.clear import plan_clear, plan_retry
from bot.planning.verbs.mark import plan_mark
from bot.planning.verbs.pause import plan_pause
from bot.planning.verbs.trigger import plan_trigger


def _run_by_run(
    planner: Callable[[Draft, Selection, RunView], None], draft: Draft, selection: Selection
) -> None:
    for view in draft.subject.views:
        (plan_retry if view.run.run_id in draft.subject.redo else planner)(draft, selection, view)
    _explain_failed_runs(draft)


# The verbs that make a card. The others are answered privately.
PLANNERS: dict[Verb, Callable[[Draft, Selection], None]] = {
    Verb.CLEAR: partial(_run_by_run, plan_clear),
    Verb.MARK: partial(_run_by_run, plan_mark),
    Verb.BACKFILL: plan_backfill,
    Verb.TRIGGER: plan_trigger,
    Verb.PAUSE: plan_pause,
    Verb.UNPAUSE: plan_pause,
}


def drafted(subject: Subject, selection: Selection) -> Draft:
    draft = Draft(subject)
    _refuse_what_cannot_be_honoured(subject)
    selection.refuse_unknown_indexes(subject.views)
    PLANNERS[subject.request.verb](draft, selection)
    say_what_holds_the_dag(draft)
    _say_what_is_unknown(draft)
    return draft


def _refuse_what_cannot_be_honoured(subject: Subject) -> None:
    request, dag = subject.request, subject.dag
    if dag.is_stale and request.verb is not Verb.PAUSE:
        raise Refusal(
            f"The file of {dag.dag_id} is gone or no longer imports, so nothing would run. Mend it first."
        )
    if request.pool is not None:
        raise Refusal(
            "Airflow's REST API cannot move a task to another pool. To ease the load, use --max-active.",
            Offer("Leave --pool out", replace(request, pool=None)),
        )
    if request.original_version and not (subject.abilities.keeps_versions and dag.is_versioned):
        raise Refusal(
            f"Airflow keeps no older code of {dag.dag_id}, so a rerun can only use the current code.",
            Offer("Use the current code", replace(request, original_version=False)),
        )


def _explain_failed_runs(draft: Draft) -> None:
    subject, states = draft.subject, states_of(draft.subject.request)
    if subject.request.verb is not Verb.CLEAR or not (subject.request.from_failed or states == FAILED):
        return
    odd = [
        view.run
        for view in subject.views
        if view.run.state is State.FAILED and all(row.state not in FAILED for row in view)
    ]
    if odd:
        when = tuple(RunId(run.run_id) for run in odd)
        rest = replace(about_dag(subject, Verb.CLEAR), when=when, states=(State.SKIPPED, State.NONE))
        draft.say(
            Concern.LEFT_OUT,
            "The [run|runs] of {} failed with no failed task. A timeout, a deadlock or a mark does that, "
            "and leaves the unfinished tasks skipped or without a state.",
            Offer("Rerun those tasks", rest),
            about=[draft.date(run.date) for run in odd],
        )


def _say_what_is_unknown(draft: Draft) -> None:
    subject, graph = draft.subject, draft.subject.graph
    views = {view.run.run_id: view for view in subject.views}
    for run in (run for step in draft.steps for run in step.runs):
        view = views.get(run.run_id or "")
        running = {task.task_id for task in run.tasks if task.may_run}
        mapped = {name for name in running if (view.is_mapped(name) if view else graph.tasks[name].is_mapped)}
        unexpanded = {task.task_id for task in run.tasks if task.map_index < 0} & mapped
        if changing := mapped and (unexpanded | (mapped & graph.below(running - mapped))):
            text = "The number of indexes of {} is known only when [it runs|they run]."
            draft.say(Concern.UNKNOWN, f"{text} An index may get another item.", about=sorted(changing))
        if view and (choosing := running & graph.choosers.keys()):
            listed = {task.key for task in run.tasks}
            for name in sorted(choosing):
                others = [
                    each
                    for each in sorted(graph.choosers[name])
                    if any(
                        r.state is not State.SKIPPED and r.key not in listed for r in view.of(each).values()
                    )
                ]
                if others:
                    text = f"{name} chooses again, and may set {{}} to skipped."
                    draft.say(Concern.UNKNOWN, text, about=others)
        if not run.is_dated:
            text = (
                "The [run|runs] of {} [has|have] no logical date, and [was|were] matched by run-after time."
            )
            draft.say(Concern.NOTE, text, about=[draft.date(run.date)])
    if draft.steps and subject.dag.is_versioned and subject.request.verb is Verb.CLEAR:
        if subject.request.original_version:
            text = "What else runs was worked out from the current code; the original's tasks may differ."
        else:
            text = f"Airflow also keeps the code that these runs of {subject.dag.dag_id} first ran."
        other = replace(subject.request, original_version=not subject.request.original_version)
        label = f"Use the {'original' if other.original_version else 'current'} code"
        draft.say(Concern.NOTE, text, Offer(label, other))


def say_what_was_found(draft: Draft) -> None:
    """For an empty plan over runs that exist."""
    subject = draft.subject
    if draft.steps or draft.left or (subject.has_every_run and not subject.views):
        return
    states = Counter(row.state for view in subject.views for row in view)
    counts = [f"{count:,} {state.words}" for state, count in states.most_common()]
    if any(view.is_sparse for view in subject.views):
        counts = [each for each in counts if not each.endswith(State.SUCCESS)]
        counts.append("the rest success" if counts else "all success")
    found = some(counts, 6) or "none"
    has_failures = any(state in FAILED for state in states)
    is_about_failures = subject.request.from_failed or states_of(subject.request) == FAILED
    start = "Nothing failed" if is_about_failures and not has_failures else "No task is left to select"
    status = replace(about_dag(subject, Verb.STATUS), when=subject.request.when, tz=subject.request.tz)
    text = f"{start} in {counted(len(subject.views), 'run')} of {subject.dag.dag_id}. Tasks: {found}."
    if not subject.has_every_run:
        text = f"{start} in {subject.dag.dag_id} on those dates."
    draft.say(Concern.NOTE, text, Offer("Show the status", status))
