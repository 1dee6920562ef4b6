"""What each version of Airflow can do. No other code tests a version number."""

import re
from dataclasses import dataclass, fields

from bot.airflow.errors import AirflowError
from bot.model.abilities import Abilities

Number = tuple[int, ...]

OLDEST = (2, 6)
REST = {2: "v1", 3: "v2"}


@dataclass(frozen=True)
class Features:
    """The differences that this package hides, where Abilities are those that the bot must plan around."""

    filters_task_lists: bool  # by run and by task
    pages_task_lists: bool
    filters_assets: bool
    filters_timetables: bool
    guards_running: bool
    awaits_input: bool


# The first version with each ability or feature and, where it was lost again, the first without.
_TABLE: dict[str, tuple[Number, Number | None]] = {
    "reports_dag_zone": ((2, 6), (2, 8)),
    "marks_follow_markers": ((2, 6), (3, 1)),
    "clears_follow_markers": ((3, 0), (3, 1)),
    "marks_skipped": ((2, 7), None),
    "filters_task_lists": ((2, 7), None),
    "sets_interval": ((2, 9), None),
    "filters_assets": ((2, 9), None),
    "lists_tries": ((2, 10), None),
    "pages_task_lists": ((2, 10, 3), None),
    "has_task_ids": ((3, 0), None),
    "has_backfills": ((3, 0), None),
    "has_undated_runs": ((3, 0), None),
    "restarts_backfill_runs": ((3, 0), None),
    "clears_one_index": ((3, 1), None),  # 3.0 takes [task, index], but widens it beside a second task
    "clears_running": ((3, 1), None),  # on 3.0 the task stays `restarting`
    "omits_setups": ((3, 1), (3, 3)),
    "keeps_versions": ((3, 1), None),
    "filters_timetables": ((3, 2), None),
    "marks_in_bulk": ((3, 2), None),
    "guards_running": ((3, 2), None),
    "notes_on_clear": ((3, 3), None),
    "awaits_input": ((3, 3), None),
    "clears_by_id": ((3, 4), None),
}


@dataclass(frozen=True)
class Version:
    rest: str
    abilities: Abilities
    features: Features


def version_of(name: str, reported: str) -> Version:
    """From what the Airflow called `name` reports, such as 2.10.5+composer."""
    match = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", reported)
    number = tuple(int(part or 0) for part in match.groups()) if match else ()
    if number < OLDEST or number[0] not in REST:
        raise AirflowError(
            f'{name} reports Airflow version "{reported[:40]}", but the bot works with 2.6 to 3.x. '
            "Point it at one of those, or upgrade whichever of the two is older."
        )

    def column(kind: type[Abilities | Features]) -> dict[str, bool]:
        spans = {each.name: _TABLE[each.name] for each in fields(kind) if each.name != "version"}
        return {key: since <= number and not (end and end <= number) for key, (since, end) in spans.items()}

    return Version(REST[number[0]], Abilities(reported, **column(Abilities)), Features(**column(Features)))
