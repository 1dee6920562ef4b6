"""A backfill: create the missing runs, and in those that exist run what has never run."""

from dataclasses import replace
from itertools import groupby

from bot.model.dag import FAILED, Key, State, Tick
from bot.model.plan import Concern, Kind, LeftRun
from bot.model.request import Offer, Refusal
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection
from bot.planning.subject import Draft, Subject
from bot.planning.verbs.clear import plan_retry, rerun
from bot.planning.verbs.conf import check_conf, conf_of
from bot.planning.verbs.create import fill
from bot.planning.verbs.mark import mark

_TOO_LATE, _TOO_EARLY = "after the DAG's end date", "the scheduler has yet to reach it"
_ADVICE = {
    _TOO_LATE: "Leaves {}: Airflow runs no task after the DAG's end date. Move that in the DAG's code.",
    _TOO_EARLY: "Leaves {} to the scheduler, which has yet to get that far.",
}


def plan_backfill(draft: Draft, selection: Selection) -> None:
    subject = draft.subject
    _refuse_what_airflow_would(subject)
    dates: list[Tick | RunView] = [*subject.views, *subject.missing]
    dates.sort(key=lambda each: each.logical_date if isinstance(each, Tick) else each.run.date)
    if subject.request.run_backwards:
        dates.reverse()
    for is_due, same in groupby(
        dates, key=lambda each: isinstance(each, Tick) and not _why_not(subject, each)
    ):
        if is_due:
            check_conf(draft)
            fill(draft, selection, [each for each in same if isinstance(each, Tick)])
            continue
        for each in same:
            if isinstance(each, Tick):
                why = _why_not(subject, each)
                draft.left.append(LeftRun(subject.dag.dag_id, each.logical_date, why))
                draft.say(Concern.LEFT_OUT, _ADVICE[why], about=[draft.date(each.logical_date)])
            elif why := _complete(draft, selection, each):
                draft.left.append(LeftRun(subject.dag.dag_id, each.run.date, why))
    if any(step.kind is Kind.BACKFILL for step in draft.steps):
        _say_which_backfill_is_first(draft)


def _say_which_backfill_is_first(draft: Draft) -> None:
    for other in (each for each in draft.subject.backfills if not each.is_completed):
        span = " to ".join(dict.fromkeys(map(draft.date, (other.first, other.last))))
        text = f"New runs wait for backfill {other.id} ({span}): Airflow allows a DAG one at a time."
        advice = " It is paused, so unpause it in Airflow." if other.is_paused else ""
        draft.say(Concern.WILL_NOT_START, text + advice)


def _refuse_what_airflow_would(subject: Subject) -> None:
    request = subject.request
    if request.run_backwards and subject.graph.depends_on_past:
        raise Refusal(
            f"{subject.dag.dag_id} has tasks that depend on the past, so it cannot run backwards.",
            Offer("Run oldest first", replace(request, run_backwards=False)),
        )
    if subject.missing and any(name.index is not None for name in (*request.tasks, *request.exclude)):
        raise Refusal("A run that does not exist yet has no indexes. Name the whole task.")


def _why_not(subject: Subject, tick: Tick) -> str:
    dag, date = subject.dag, tick.logical_date
    if dag.end_date and date > dag.end_date:
        return _TOO_LATE
    if tick.interval_end > subject.now or (dag.next_tick and date >= dag.next_tick.logical_date):
        return _TOO_EARLY
    return ""


def _complete(draft: Draft, selection: Selection, view: RunView) -> str:
    """Add the step for a run that exists, or say why it is left."""
    subject, run, about = draft.subject, view.run, [draft.date(view.run.date)]
    if run.run_id in subject.redo:
        plan_retry(draft, selection, view)
        return "" if run.date in draft.planned else "all done"
    if view.is_active:
        draft.say(Concern.LEFT_OUT, "Leaves {}: still queued or running.", about=about)
        return "it is running"
    if not view.is_sparse and not view.rows:
        text = "Leaves {}: [its run has|their runs have] no tasks. Delete [it|them] in Airflow, and retry."
        draft.say(Concern.LEFT_OUT, text, about=about)
        return "it has no tasks"
    chosen = selection.keys(view)
    keys = _unprotected(draft, view, _to_do(draft, view, chosen))
    if not keys and any(view.state(key) in FAILED for key in chosen):
        return "it has failed"
    if not keys:
        if not subject.request.reset_dagruns:
            reset = Offer(
                "Redo the done runs too",
                replace(subject.request, reset_dagruns=True, rerun_failed_tasks=False),
            )
            draft.say(Concern.LEFT_OUT, "Leaves what is already done. --reset-dagruns runs it again.", reset)
        return "all done"
    if subject.request.mark_success:
        return "" if mark(draft, selection, view, keys, State.SUCCESS) else "nothing to mark"
    _refuse_what_an_old_run_ignores(draft, view)
    if not rerun(draft, selection, view, keys):
        return "see the notice"
    if woken := [t.task_id for t in draft.planned[run.date].tasks if t.task_id in subject.protected]:
        raise Refusal(
            f"This would also run {woken[0]} of {about[0]}, which the DAG's rule keeps out of "
            "backfills. Leave that date out, or mark the task skipped first."
        )
    return ""


def _to_do(draft: Draft, view: RunView, chosen: set[Key]) -> set[Key]:
    request = draft.subject.request
    if request.reset_dagruns:
        return chosen
    failed = {key for key in chosen if view.state(key) in FAILED}
    if failed and not request.rerun_failed_tasks:
        again = Offer("Rerun the failed tasks", replace(request, rerun_failed_tasks=True))
        text = "Leaves the failed tasks of {}. --rerun-failed-tasks reruns them."
        draft.say(Concern.LEFT_OUT, text, again, about=[draft.date(view.run.date)])
    return set(filter(view.has_never_run, chosen)) | (failed if request.rerun_failed_tasks else set())


def _unprotected(draft: Draft, view: RunView, keys: set[Key]) -> set[Key]:
    subject = draft.subject
    protected = subject.protected & {task for task, _ in keys}
    if not protected or subject.request.mark_success:
        return keys
    text = "Leaves {} out of existing runs: the DAG's rule protects [it|them]."
    draft.say(Concern.LEFT_OUT, text, about=sorted(protected))
    # Airflow 2 skips a task by making no row, and would run it before anything that follows it.
    left_out = protected | subject.graph.below(task for task in protected if not view.of(task))
    return {key for key in keys if key[0] not in left_out}


def _refuse_what_an_old_run_ignores(draft: Draft, view: RunView) -> None:
    request, when = draft.subject.request, draft.date(view.run.date)
    if request.conf is not None and conf_of(request) != view.run.conf:
        raise Refusal(
            f"The run of {when} exists and keeps its own conf, so it would ignore --conf. "
            "Choose only dates without a run, or leave --conf out.",
            Offer("Leave --conf out", replace(request, conf=None)),
        )
    if request.ignore_first_depends_on_past and not draft.steps:
        raise Refusal(
            f"The run of {when} exists, and Airflow can ignore depends_on_past only in a new one. "
            "Leave -I out, or mark the tasks of the run before it success.",
            Offer("Leave -I out", replace(request, ignore_first_depends_on_past=False)),
        )
