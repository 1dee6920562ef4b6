"""A date that no run bears: say what is near it, and pick none of it."""

from dataclasses import replace

from bot.model.dag import Run
from bot.model.plan import Concern
from bot.model.request import Offer, Request, Verb
from bot.model.when import RunId
from bot.planning.calendar.dates import EARLIEST, LATEST, Window
from bot.planning.chain import has_length
from bot.planning.subject import Draft
from bot.work.airflows import Visit
from bot.work.finding import Found

_EXPLAINED = 3


def say_what_has_no_run(visit: Visit, found: Found, draft: Draft) -> None:
    dag, request = found.dag, visit.request
    dates = [*(run.date for run in found.runs), *(tick.logical_date for tick in found.missing)]
    empty = [window for window in found.windows if not any(map(window.holds, dates))]
    if not found.has_every_run:
        firsts = {window: visit.airflow.runs_after(dag.dag_id, window.first, 1) for window in empty}
        empty = [window for window in empty if not any(window.holds(run.date) for run in firsts[window])]
    if request.verb is Verb.BACKFILL:
        for window in empty:
            text = f"The schedule of {dag.dag_id} ({dag.schedule.summary}) has no date {{}} that has come."
            look = Offer("Show the schedule", Request(Verb.SCHEDULE, dag.dag_id, env=request.env))
            draft.say(Concern.LEFT_OUT, text, look, about=[_words(found, window)])
        if not empty and any((last - visit.now).days > 0 and last != LATEST for _, last in found.windows):
            draft.say(Concern.LEFT_OUT, "Leaves the dates that have yet to come to the scheduler.")
        return
    if request.when and not found.recent and not found.windows:
        draft.say(Concern.NOTE, f"{dag.dag_id} has no runs at all.")
    for window in empty[:_EXPLAINED]:
        near = _around(visit, dag.dag_id, window) if found.recent else []
        offers = [
            Offer(
                f"Use {draft.date(run.date)}",
                replace(request, when=(RunId(run.run_id),), past=False, future=False),
            )
            for run in near
        ]
        if dag.schedule.summary and not dag.schedule.by_assets and window.first < visit.now:
            fill = Request(Verb.BACKFILL, dag.dag_id, request.when, tz=request.tz, env=request.env)
            offers.append(Offer("Backfill instead", fill))
        nearby = " ".join(_described(draft, run) for run in near) or "It has no runs at all."
        draft.say(
            Concern.LEFT_OUT, f"{dag.dag_id} has no run dated {_words(found, window)}. {nearby}", *offers
        )
    for window in empty[_EXPLAINED:]:
        draft.say(Concern.LEFT_OUT, "Nor has it a run dated {}.", about=[_words(found, window)])


def _around(visit: Visit, dag_id: str, window: Window) -> list[Run]:
    before = visit.airflow.runs_before(dag_id, window.first, 1) if window.first != EARLIEST else []
    return before + (visit.airflow.runs_after(dag_id, window.last, 1) if window.last != LATEST else [])


def _described(draft: Draft, run: Run) -> str:
    facts = [run.state.words]
    if has_length(run) and run.interval_start and run.interval_end:
        facts.append(f"covers {draft.date(run.interval_start)} to {draft.date(run.interval_end)}")
    if run.started:
        facts.append(f"ran on {draft.date(run.started.replace(second=0, microsecond=0))}")
    return f"Nearby is {draft.date(run.date)} ({', '.join(facts)})."


def _words(found: Found, window: Window) -> str:
    first, last = (end.astimezone(found.zone.tz) for end in window)
    start = found.zone.date_of(first)
    end = f"{last:%Y-%m-%d}" if last.hour == 23 and last.minute == 59 else found.zone.date_of(last)
    if window.first == EARLIEST or window.last == LATEST:
        return f"up to {end}" if window.first == EARLIEST else f"from {start} on"
    return start if start == end else f"{start} to {end}"
