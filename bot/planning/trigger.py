"""Manual runs: one for now, or one for each day where a DAG has no schedule."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count, islice, takewhile

from bot.model import limits
from bot.model.dag import Dag, Tick
from bot.model.plan import Concern, Effect, Kind, LeftRun, PlannedRun, Step
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.zone import Zone
from bot.planning.clear import plan_retry
from bot.planning.conf import check_conf
from bot.planning.create import new_tasks
from bot.planning.dates import EARLIEST, Window, midnight
from bot.planning.select import Selection
from bot.planning.subject import Draft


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
        end = max(first, min(last, now))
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
        text = "Leaves {}: it has a run already, and no date gets a second one."
        draft.say(Concern.LEFT_OUT, text, Offer("Rerun it", rerun), about=[draft.date(view.run.date)])
    for tick in subject.missing if subject.request.when or subject.redo else [None]:
        date = tick.logical_date if tick else subject.now
        tasks = new_tasks(draft, selection, date, Kind.TRIGGER)
        if all(task.effect is Effect.PLACEHOLDER for task in tasks):
            raise Refusal(
                f"A run of {dag.dag_id} for {draft.date(date)} would run no task: "
                + (
                    "its rule protects them all."
                    if tasks
                    else "that is outside its start and end dates, and Airflow would still call it a success."
                )
            )
        draft.add(Step(Kind.TRIGGER, dag.dag_id, (PlannedRun(date, tasks, tick=tick),)))
