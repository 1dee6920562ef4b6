"""Pausing and unpausing. An unpause starts runs, so it counts them first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice, pairwise, takewhile

from bot.model import limits
from bot.model.dag import Run, State, Tick
from bot.model.names import counted, some
from bot.model.plan import Concern, Kind, Step
from bot.model.request import Offer, Verb
from bot.model.when import RunId
from bot.planning.calendar.ticks import is_plain, ticks_from
from bot.planning.obstacles import about_dag
from bot.planning.select import Selection
from bot.planning.subject import Draft, Subject

_MOST_NAMED = 20  # run ids in an offer, which must fit in a command


def plan_pause(draft: Draft, _selection: Selection) -> None:
    subject, dag = draft.subject, draft.subject.dag
    pauses = subject.request.verb is Verb.PAUSE
    if dag.is_paused == pauses:
        draft.say(Concern.NOTE, f"{dag.dag_id} is {'paused already' if pauses else 'not paused'}.")
        return
    draft.add(Step(Kind.PAUSE if pauses else Kind.UNPAUSE, dag.dag_id))
    is_schedulers = subject.abilities.restarts_backfill_runs
    held = [run for run in subject.active if is_schedulers or run.run_type != "backfill"]
    held.sort(key=lambda run: run.date)
    if not pauses:
        _say_what_goes_on(draft, held)
        _say_what_catches_up(draft)
        return
    if held:
        text = f"Holds up {counted(len(held), 'run')} of {dag.dag_id}: {_dates(draft, held)}."
        draft.say(Concern.INTERRUPTS, f"{text} Tasks at work finish, and no more start.")
    if others := [run for run in subject.active if run not in held and run.state is State.RUNNING]:
        text = f"Does not stop the backfill of {_dates(draft, others)}: Airflow 2's backfills ignore a pause."
        draft.say(Concern.LEFT_OUT, text)


def _dates(draft: Draft, runs: Sequence[Run]) -> str:
    return some(draft.date(run.date) for run in runs)


def _say_what_goes_on(draft: Draft, held: Sequence[Run]) -> None:
    if not held:
        return
    subject, runs = draft.subject, tuple(RunId(run.run_id) for run in held)
    drop = replace(about_dag(subject, Verb.MARK), when=runs, mark_as=State.FAILED, states=(State.NONE,))
    offers = [Offer("Fail the waiting tasks first", drop)] if len(runs) <= _MOST_NAMED else []
    text = f"Resumes {counted(len(held), 'unfinished run')} of {subject.dag.dag_id}: {_dates(draft, held)}."
    draft.say(Concern.ALSO_RUNS, text, *offers)


def _say_what_catches_up(draft: Draft) -> None:
    subject, dag = draft.subject, draft.subject.dag
    due = _due(subject)
    if due is None:
        text = f"Starts any runs that {dag.dag_id} has due. The bot cannot count them for this schedule."
        draft.say(Concern.UNKNOWN, text)
    elif not due:
        draft.say(Concern.NOTE, f"No scheduled run of {dag.dag_id} is due now.")
    elif not dag.catchup:
        text = (
            f"Starts {counted(len(due), 'new run')} of {dag.dag_id} at once, although catchup is off: {{}}."
        )
        draft.say(Concern.ALSO_RUNS, text, about=map(draft.date, due))
    else:
        first, last = draft.date(due[0]), draft.date(due[-1])
        if len(due) > limits.RUNS:
            text = f"Starts over {limits.RUNS:,} catch-up runs of {dag.dag_id}, from {first} on."
        else:
            span = " to ".join(dict.fromkeys([first, last]))
            text = f"Starts {counted(len(due), 'catch-up run')} of {dag.dag_id}: {span}."
        advice = " For only the latest, deploy it with catchup=False first." if len(due) > 1 else ""
        look = Offer("Show the schedule", about_dag(subject, Verb.SCHEDULE))
        draft.say(Concern.ALSO_RUNS, text + advice, look)


def _due(subject: Subject) -> list[datetime] | None:
    """The dates that the scheduler will give a run at once; None where only Airflow can work them out."""
    dag, tick = subject.dag, subject.dag.next_tick
    if dag.schedule.summary is None or (tick and tick.interval_end > subject.now):
        return []
    if dag.schedule.summary == "@once":
        return [tick.logical_date] if tick else []
    if tick is None or not is_plain(dag.schedule):
        return [] if tick is None and dag.end_date and dag.end_date < subject.now else None
    due = list(islice(_passed(subject, tick), limits.RUNS + 1))
    if not dag.catchup:
        # The scheduler starts the run that it has noted as the next, then skips to the latest.
        due = sorted({*due[:1], *due[-1:]})
    taken = {run.date for run in (*subject.recent, *subject.active) if run.is_dated}
    return [date for date in due if date not in taken]


def _passed(subject: Subject, tick: Tick) -> Iterator[datetime]:
    dag, now = subject.dag, subject.now
    has_interval = tick.interval_end > tick.interval_start
    periods = pairwise(ticks_from(dag.schedule, subject.zone.tz, tick.logical_date, tick.logical_date))
    for start, end in takewhile(lambda period: period[0] <= (dag.end_date or now), periods):
        if (end if has_interval else start) > now:
            return
        yield start
