"""Pausing and unpausing. An unpause starts runs, so it counts them first."""

from dataclasses import replace
from itertools import islice, pairwise, takewhile

from bot.model import limits
from bot.model.dag import State
from bot.model.names import counted, some
from bot.model.plan import Concern, Kind, Step
from bot.model.request import Offer, Verb
from bot.model.when import RunId
from bot.planning.obstacles import about_dag
from bot.planning.subject import Draft, Subject
from bot.planning.ticks import is_plain, ticks_from


def plan_pause(draft: Draft) -> None:
    subject, dag = draft.subject, draft.subject.dag
    pauses = subject.request.verb is Verb.PAUSE
    if dag.is_paused == pauses:
        draft.say(Concern.NOTE, f"{dag.dag_id} is {'paused already' if pauses else 'not paused'}.")
        return
    draft.add(Step(Kind.PAUSE if pauses else Kind.UNPAUSE, dag.dag_id))
    dates = some(draft.date(run.date) for run in subject.active)
    if pauses and subject.active:
        text = f"Holds up {counted(len(subject.active), 'run')} of {dag.dag_id}: {dates}."
        draft.say(Concern.INTERRUPTS, f"{text} Tasks at work finish, and no more start.")
    elif subject.active:
        runs = tuple(RunId(run.run_id) for run in subject.active)
        drop = replace(about_dag(subject, Verb.MARK), when=runs, mark_as=State.FAILED, states=(State.NONE,))
        text = (
            f"Will also run {counted(len(subject.active), 'queued or unfinished run')} of "
            f"{dag.dag_id}: {dates}."
        )
        draft.say(Concern.ALSO_RUNS, text, Offer("Fail those first", drop))
    if not pauses:
        _say_what_catches_up(draft)


def _say_what_catches_up(draft: Draft) -> None:
    subject, dag = draft.subject, draft.subject.dag
    due = _due_ticks(subject)
    if due is None:
        draft.say(
            Concern.UNKNOWN, f"The bot cannot count the runs that the schedule of {dag.dag_id} has due."
        )
    elif not due:
        draft.say(Concern.NOTE, f"No scheduled run of {dag.dag_id} is due now.")
    elif not dag.catchup:
        text = f"Will also run 1 new run of {dag.dag_id} at once, for {due[-1]}, although catchup is off."
        draft.say(Concern.ALSO_RUNS, text)
    else:
        count = (
            counted(len(due), "catch-up run")
            if len(due) <= limits.RUNS
            else f"over {limits.RUNS:,} catch-up runs"
        )
        span = (
            due[0]
            if len(due) == 1
            else f"{due[0]} to {due[-1]}"
            if len(due) <= limits.RUNS
            else f"from {due[0]}"
        )
        draft.say(
            Concern.ALSO_RUNS,
            f"Will also run {count} of {dag.dag_id}: {span}. To skip them, deploy it with "
            "catchup=False first.",
            Offer("Show the schedule", about_dag(subject, Verb.SCHEDULE)),
        )


def _due_ticks(subject: Subject) -> list[str] | None:
    """The dates that the scheduler has due; None for a schedule that only Airflow can work out."""
    dag, tick = subject.dag, subject.dag.next_tick
    if dag.schedule.summary is None or (tick and tick.interval_end > subject.now):
        return []
    if tick is None or not is_plain(dag.schedule):
        return [] if dag.end_date and dag.end_date < subject.now else None
    has_interval, last = tick.interval_end > tick.interval_start, dag.end_date or subject.now
    periods = pairwise(ticks_from(dag.schedule, subject.zone.tz, tick.logical_date, tick.logical_date))
    due = takewhile(lambda period: period[has_interval] <= subject.now and period[0] <= last, periods)
    return [subject.zone.date_of(start) for start, _ in islice(due, limits.RUNS + 1)]
