"""By which means this Airflow can make the run of a missing date."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

import re2

from bot.model.dag import Tick
from bot.model.plan import Kind
from bot.model.request import Offer, Refusal
from bot.model.when import Instant, Span
from bot.planning.obstacles import COMPANION_HINT
from bot.planning.subject import Subject


def means_for(subject: Subject, wanted: Collection[str], ticks: Sequence[Tick]) -> dict[Tick, Kind]:
    """The ticks follow one another on the schedule."""
    if subject.abilities.has_backfills:
        return dict.fromkeys(ticks, Kind.BACKFILL)
    hard = {tick: why for tick in ticks if (why := _why_not_by_rest(subject, wanted, tick))}
    if hard and not subject.has_companion:
        dates = sorted(tick.logical_date for tick in hard)
        days = " to ".join(dict.fromkeys(map(subject.zone.date_of, (dates[0], dates[-1]))))
        conf = "" if subject.request.conf is None else " (add your --conf)"
        raise Refusal(
            f"The bot cannot backfill {days}: the API of Airflow {subject.abilities.version} "
            f"{next(iter(hard.values()))}.\n"
            f"This works{conf}: {_cli_line(subject, wanted, dates)}\n{COMPANION_HINT}",
            *_only_the_rest(subject, wanted),
        )
    return {tick: Kind.COMPANION if tick in hard else Kind.TRIGGER for tick in ticks}


def _why_not_by_rest(subject: Subject, wanted: Collection[str], tick: Tick) -> str | None:
    starts = (subject.graph.tasks[name].start_date for name in wanted)
    if any(start and tick.logical_date < start for start in starts):
        return "runs no task before its start date, and calls the run a success"
    if tick.interval_end > tick.interval_start and not subject.abilities.sets_interval:
        return "gives a new run the data interval of the date before"
    if subject.request.ignore_first_depends_on_past and subject.graph.depends_on_past:
        return "cannot ignore depends_on_past"
    return None


def _cli_line(subject: Subject, wanted: Collection[str], dates: Sequence[datetime]) -> str:
    first, last = (date.astimezone(subject.zone.tz).isoformat() for date in (dates[0], dates[-1]))
    words = ["airflow", "dags", "backfill", "-s", first, "-e", last]
    if len(wanted) < len(subject.graph.tasks):
        words += ["-t", f"^({'|'.join(map(re2.escape, sorted(wanted)))})$"]
    flags = {
        "-i": subject.graph.above(wanted).difference(wanted),
        "-m": subject.request.mark_success,
        "-B": subject.request.run_backwards,
    }
    return shlex.join([*words, *(flag for flag, applies in flags.items() if applies), subject.dag.dag_id])


def _only_the_rest(subject: Subject, wanted: Collection[str]) -> list[Offer]:
    easy = [tick.logical_date for tick in subject.missing if not _why_not_by_rest(subject, wanted, tick)]
    if not easy or len(subject.windows) > 1:
        return []
    first, last = (
        Instant(date.astimezone(subject.zone.tz).replace(tzinfo=None)) for date in (easy[0], easy[-1])
    )
    rest = replace(subject.request, dag=subject.dag.dag_id, when=(Span(first, last),), tz=subject.zone.name)
    return [Offer(f"Only from {subject.zone.date_of(easy[0])}", rest)]
