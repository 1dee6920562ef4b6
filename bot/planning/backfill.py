"""A backfill: create the missing runs, and in those that exist run what has never run."""

from dataclasses import replace
from itertools import groupby

from bot.model.dag import FAILED, State, Tick
from bot.model.plan import Concern, LeftRun
from bot.model.request import Offer, Refusal
from bot.planning.clear import plan_retry, rerun
from bot.planning.conf import check_conf, conf_of
from bot.planning.create import fill
from bot.planning.mark import mark
from bot.planning.select import Selection
from bot.planning.subject import Draft, Subject
from bot.planning.view import RunView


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
                draft.left.append(LeftRun(subject.dag.dag_id, each.logical_date, _why_not(subject, each)))
            elif why := _complete(draft, selection, each):
                draft.left.append(LeftRun(subject.dag.dag_id, each.run.date, why))
    if (
        draft.steps
        and (busy := [each for each in subject.backfills if not each.is_completed])
        and subject.missing
    ):
        text = f"New runs wait until backfill {busy[0].id} has ended: Airflow allows a DAG one at a time."
        draft.say(Concern.WILL_NOT_START, text)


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
        return "after the DAG's end date"
    if tick.interval_end > subject.now or (dag.next_tick and date >= dag.next_tick.logical_date):
        return "the scheduler has yet to reach it"
    return ""


def _complete(draft: Draft, selection: Selection, view: RunView) -> str:
    """Add the step for a run that exists, or say why it is left."""
    subject, request, run = draft.subject, draft.subject.request, view.run
    steps_before = len(draft.steps)
    if run.run_id in subject.redo:
        plan_retry(draft, selection, view)
        return "" if len(draft.steps) > steps_before else "all done"
    if view.is_active:
        return "it is running"
    keys = selection.keys(view)
    if not view.is_sparse and not view.rows:
        text = "The run of {} has no tasks, so it did nothing. Delete it in Airflow, then backfill again."
        draft.say(Concern.LEFT_OUT, text, about=[draft.date(run.date)])
        return "it has no tasks"
    failed = {key for key in keys if view.state(key) in FAILED}
    if not request.reset_dagruns:
        keys = set(filter(view.has_never_run, keys)) | (failed if request.rerun_failed_tasks else set())
    if failed - keys:
        again = Offer("Rerun the failed tasks", replace(request, rerun_failed_tasks=True))
        text = "Leaves the failed tasks of {}. --rerun-failed-tasks reruns them."
        draft.say(Concern.LEFT_OUT, text, again, about=[draft.date(run.date)])
    if not keys:
        if not failed:
            reset = Offer("Run them again", replace(request, reset_dagruns=True, rerun_failed_tasks=False))
            text = "Leaves {}: already done. --reset-dagruns runs it again."
            draft.say(Concern.LEFT_OUT, text, reset, about=[draft.date(run.date)])
        return "it has failed" if failed else "all done"
    if request.mark_success:
        return "" if mark(draft, selection, view, keys, State.SUCCESS) else "all done"
    _refuse_what_an_old_run_ignores(draft, view)
    return "" if rerun(draft, selection, view, keys) else "see the notice"


def _refuse_what_an_old_run_ignores(draft: Draft, view: RunView) -> None:
    subject, request, when = draft.subject, draft.subject.request, draft.date(view.run.date)
    if request.conf is not None and conf_of(request) != view.run.conf:
        raise Refusal(
            f"The run of {when} exists and keeps its own conf, so it would ignore --conf. "
            "Choose only dates without a run, or leave --conf out.",
            Offer("Leave --conf out", replace(request, conf=None)),
        )
    is_first = not draft.steps
    if request.ignore_first_depends_on_past and is_first:
        raise Refusal(
            f"The run of {when} exists, and Airflow can ignore depends_on_past only in a new one. "
            f"Leave -I out, or mark the task of {subject.dag.dag_id}'s run before it.",
            Offer("Leave -I out", replace(request, ignore_first_depends_on_past=False)),
        )
