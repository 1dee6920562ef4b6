"""Manual runs: one for now, or one for each day where a DAG has no schedule."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count, islice, takewhile

from bot.model import limits
from bot.model.dag import Dag, Tick
from bot.model.plan import Concern, Kind, LeftRun, PlannedRun, Step
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.zone import Zone
from bot.planning.calendar.dates import EARLIEST, LATEST, Window, midnight
from bot.planning.select import Selection
from bot.planning.subject import Draft
from bot.planning.verbs.clear import plan_retry
from bot.planning.verbs.conf import check_conf
from bot.planning.verbs.create import has_nothing_to_do, new_tasks


def refuse_dates_on_a_schedule(request: Request, dag: Dag) -> None:
    if request.when and dag.schedule.summary is not None and not dag.schedule.by_assets:
        raise Refusal(
            f"{dag.dag_id} has a schedule, and a manual run for one of its dates would get another data "
            "interval and take the place of the real run. Backfill those dates, or trigger a run for now.",
            Offer("Backfill them", replace(request, verb=Verb.BACKFILL)),
            Offer("Trigger one now", replace(request, when=())),
        )


def days_of(windows: Sequence[Window], zone: Zone, now: datetime) -> list[Tick]:
    """The start of each day in the windows, or the instant that a window is."""
    dates: set[datetime] = set()
    for first, last in windows:
        if first == EARLIEST:
            raise Refusal("Say which day the runs start from, as in 2024-06-01..2024-06-03.")
        day = first.astimezone(zone.tz).date()
        starts = (max(first, midnight(day + timedelta(days=n), zone.tz)) for n in count())
        end = max(first, now) if last == LATEST else last
        dates.update(islice(takewhile(end.__ge__, starts), limits.RUNS + 1))
    return [Tick(date, date, date) for date in sorted(dates)]


def plan_trigger(draft: Draft, selection: Selection) -> None:
    subject, dag = draft.subject, draft.subject.dag
    check_conf(draft)
    for view in subject.views:
        if view.run.run_id in subject.redo:
            plan_retry(draft, selection, view)
            continue
        draft.left.append(LeftRun(dag.dag_id, view.run.date, "it has a run"))
        rerun = Request(
            Verb.CLEAR, dag.dag_id, subject.request.when, tz=subject.request.tz, env=subject.request.env
        )
        text = "Leaves {}: no date gets a second run."
        draft.say(Concern.LEFT_OUT, text, Offer("Rerun instead", rerun), about=[draft.date(view.run.date)])
    for tick in subject.missing if subject.request.when or subject.redo else [None]:
        date = tick.logical_date if tick else subject.now
        if date > subject.now:
            draft.left.append(LeftRun(dag.dag_id, date, "yet to come"))
            text = "Leaves {}: Airflow starts no run before its date."
            draft.say(Concern.LEFT_OUT, text, about=[draft.date(date)])
            continue
        tasks = new_tasks(draft, selection, tick, Kind.TRIGGER)
        if has_nothing_to_do(tasks):
            run = f"A run of {dag.dag_id} for {draft.date(date) if tick else 'now'} would run no task"
            if tasks:
                raise Refusal(f"{run}: its rule protects them, or those before them. Trigger it in Airflow.")
            raise Refusal(
                f"{run}, yet Airflow would call it a success: that is outside the DAG's start and end dates. "
                "Change those in its code, or choose another date."
            )
        draft.add(Step(Kind.TRIGGER, dag.dag_id, (PlannedRun(date, tasks, tick=tick),)))
