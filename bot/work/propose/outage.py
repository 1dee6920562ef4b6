"""The runs that had a task fail within a window of wall-clock time."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.model import limits
from bot.model.dag import State
from bot.model.names import counted
from bot.model.plan import Concern, Notice
from bot.model.request import Refusal
from bot.model.when import RunId, When
from bot.model.zone import Zone
from bot.planning.calendar.dates import Window, failure_window
from bot.planning.calendar.zones import default_zone, given_zone
from bot.work.airflows import Visit


@dataclass(frozen=True)
class Outage:
    window: Window
    zone: Zone
    whens: Mapping[str, When]  # by DAG
    notices: tuple[Notice, ...]


def outage_of(visit: Visit) -> Outage | None:
    request = visit.request
    if not request.is_by_failure_time:
        return None
    dag_ids = visit.dag_ids()
    first = visit.dag(dag_ids[0], to_write=False)
    zone = given_zone(request) or default_zone(visit.entry.timezone, first)
    window = failure_window(request, zone.tz, visit.now)
    assert window is not None
    if window.first > window.last:
        raise Refusal("That window ends before it starts. Put the earlier time first.")
    failures = visit.airflow.task_instances(
        None if visit.is_about_all_dags else dag_ids,
        states=[State.FAILED],
        ended=window,
        most=limits.TASK_INSTANCES,
    )
    run_ids: dict[str, set[str]] = {}
    for row in failures:
        if request.in_pool in {None, row.pool}:
            run_ids.setdefault(row.dag_id, set()).add(row.run_id)
    whens = {
        dag_id: request.when or tuple(map(RunId, sorted(run_ids[dag_id])))
        for dag_id in dag_ids
        if dag_id in run_ids
    }
    span = " to ".join(f"{min(end, visit.now).astimezone(zone.tz):%Y-%m-%d %H:%M}" for end in window)
    text = (
        f"Takes the tasks that failed from {span} ({zone.words}), with all that they blocked. "
        "Older failures are left alone."
        if whens
        else f"No task failed from {span} ({zone.words}) in {counted(len(dag_ids), 'DAG')}."
    )
    notices = [Notice(Concern.NOTE, text)]
    if hidden := len(run_ids) - len(whens):
        text = f"Left out {counted(hidden, 'DAG')} with failures: removed, or off limits to you."
        notices.append(Notice(Concern.LEFT_OUT, text))
    return Outage(window, zone, whens, tuple(notices))
