"""A schedule's dates: what each covers, when its run starts, and whether that run exists."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from bot.model.answer import Answer, Passage
from bot.model.dag import Dag, Run, Tick
from bot.model.names import counted
from bot.model.request import Offer, Verb
from bot.model.when import Day, Instant, Span
from bot.model.zone import Zone
from bot.planning.calendar.dates import EARLIEST, LATEST, Window
from bot.planning.calendar.ticks import is_hourly, is_plain, tick_after, ticks_from
from bot.work.airflows import Visit
from bot.work.finding import Found, find
from bot.work.inspect.asking import about, if_allowed, one_dag
from bot.work.inspect.words import clock, cut, tally, whereabouts

PAST, COMING, MOST_DATES = 4, 3, 40
DAY = timedelta(days=1)
MISSING, BEFORE_START, AFTER_END, DUE, TO_COME = "missing", "before start", "after end", "due", "to come"
_MEANS = {
    MISSING: "missing: it has no run, and the scheduler has moved on",
    BEFORE_START: "before start: the scheduler never runs it, but a backfill can",
    AFTER_END: "after end: Airflow runs nothing past the end date",
    DUE: "due: the scheduler creates it next, unless the DAG is paused or busy",
}


@dataclass(frozen=True)
class Entry:
    tick: Tick
    state: str
    run: Run | None = None


def schedule(visit: Visit) -> Answer:
    dag = one_dag(visit)
    if dag.schedule.summary is None or dag.schedule.by_assets:
        return _unscheduled(visit, dag)
    has_intervals, when = visit.airflow.has_intervals(dag), visit.request.when
    is_listable = is_plain(dag.schedule) or visit.airflow.abilities.has_backfills
    found = find(visit, dag, when, with_missing=is_listable) if when else _lately(visit, dag)
    entries = _entries(visit, found, has_intervals)
    zone = found.zone
    notes = [words for state, words in _MEANS.items() if any(entry.state == state for entry in entries)]
    if not is_plain(dag.schedule):
        notes.append("The schedule is neither a cron nor a timedelta, so only what Airflow lists is shown")
    if zone.shown != zone.name and any(entry.state == TO_COME for entry in entries):
        notes.append("Only the zone's offset is known, so a change of clocks may shift the dates to come")
    lines = (line for entry in entries[:MOST_DATES] for line in _lines(entry, zone))
    # Apart, since Airflow 2 can fill the one kind and, without the companion DAG, not the other.
    backfills = (
        each for state in (MISSING, BEFORE_START) for each in _backfill(visit, found, entries, state)
    )
    status = Offer("Status", about(visit, Verb.STATUS, dag.dag_id, when))
    return (
        Passage(f"Schedule of {dag.dag_id}", "title"),
        whereabouts(visit.env, zone, *_facts(dag, zone)),
        Passage(_summary(entries, bool(when)), offers=(*backfills, status)),
        Passage(
            "A run starts when its data interval ends. Its logical date is the start of that interval."
            if has_intervals
            else "A run starts on its own logical date, and its data interval has no length."
        ),
        *([Passage("\n".join(lines), "code")] if entries else []),
        *([Passage("\n".join(notes), "small")] if notes else []),
    )


def _unscheduled(visit: Visit, dag: Dag) -> Answer:
    starts = "when its assets are updated" if dag.schedule.by_assets else "only when it is triggered"
    offers = (
        Offer("Status", about(visit, Verb.STATUS, dag.dag_id)),
        *if_allowed(visit, "Trigger a run", about(visit, Verb.TRIGGER, dag.dag_id)),
    )
    return (
        Passage(f"{dag.dag_id} on {visit.env} has no schedule of dates: it runs {starts}.", offers=offers),
    )


def _needs_zone(dag: Dag) -> bool:
    return dag.schedule.cron is not None and not is_hourly(dag.schedule.cron)


def _lately(visit: Visit, dag: Dag) -> Found:
    """A stretch that holds the last few dates of the DAG's life so far."""
    if not is_plain(dag.schedule):
        return find(visit, dag, ())
    last, length = min(visit.now, dag.end_date or LATEST), timedelta(minutes=5)
    while next(islice(ticks_from(dag.schedule, UTC, last - length, last), PAST + 1, None)) > last:
        length *= 2
    first = min(last, max(last - length, dag.start_date or EARLIEST))
    if _needs_zone(dag):
        days = Span(Day((first - DAY).date()), Day((last + DAY).date()))
        return find(visit, dag, (days,), with_missing=True)
    zone = find(visit, dag, ()).zone
    return find(visit, dag, (Span(Instant(first), Instant(last)),), with_missing=True, zone=zone)


def _entries(visit: Visit, found: Found, has_intervals: bool) -> list[Entry]:
    dag, now, is_asked = found.dag, visit.now, bool(visit.request.when)
    windows = found.windows if is_asked else [Window(dag.start_date or EARLIEST, LATEST)]
    coming = [tick for window in windows for tick in _coming(found, window, now, has_intervals)]
    known = [dag.next_tick] if dag.next_tick else []
    known = [tick for tick in known if any(window.holds(tick.logical_date) for window in windows)]
    entries = {
        tick.logical_date: Entry(tick, _without_run(dag, tick, now))
        for tick in (*found.missing, *coming, *known)
    }
    for run in (*found.runs, *(() if is_asked else found.recent)):
        if run.is_dated:
            tick = Tick(run.date, run.interval_start or run.date, run.interval_end or run.date)
            entries[run.date] = Entry(tick, run.state.words, run)
    in_order = [entries[date] for date in sorted(entries)]
    if is_asked:
        return in_order
    past = [each for each in in_order if each.state not in {TO_COME, BEFORE_START, AFTER_END}]
    return past[-PAST:] + [each for each in in_order if each.state == TO_COME][:COMING]


def _coming(found: Found, window: Window, now: datetime, has_intervals: bool) -> Iterator[Tick]:
    """The dates whose runs have yet to start, which Airflow does not list."""
    dag, zone = found.dag, found.zone.tz
    if not is_plain(dag.schedule):
        return
    real = (run.date for run in found.recent if run.run_type == "scheduled")
    anchor = dag.next_tick.logical_date if dag.next_tick else next(real, dag.start_date or now)
    first = now
    if has_intervals:  # the interval that holds this moment has begun, but its run has not
        while next(ticks_from(dag.schedule, zone, first, anchor)) > now:
            first -= max(now - first, timedelta(minutes=1))
    dates = takewhile(window.last.__ge__, ticks_from(dag.schedule, zone, max(first, window.first), anchor))
    ticks = (Tick(t, t, (has_intervals and tick_after(dag.schedule, zone, t)) or t) for t in dates)
    most = COMING if window.last == LATEST else MOST_DATES + 1
    yield from islice((tick for tick in ticks if tick.interval_end > now), most)


def _without_run(dag: Dag, tick: Tick, now: datetime) -> str:
    date = tick.logical_date
    if date > (dag.end_date or LATEST):
        return AFTER_END
    if date < (dag.start_date or EARLIEST):
        return BEFORE_START
    if tick.interval_end > now:
        return TO_COME
    return DUE if dag.next_tick and date >= dag.next_tick.logical_date else MISSING


def _lines(entry: Entry, zone: Zone) -> Iterator[str]:
    tick, run = entry.tick, entry.run
    is_manual = run is not None and run.run_type == "manual"
    yield f"{zone.date_of(tick.logical_date)}  {entry.state}{', manual' if is_manual else ''}"
    if tick.interval_start != tick.interval_end:
        start, end = (clock(each, zone)[5:] for each in (tick.interval_start, tick.interval_end))
        yield f"  covers {start} to {end}"
    if not is_manual:
        yield f"  starts {clock(tick.interval_end, zone)}"
    elif run and run.started:
        yield f"  started {clock(run.started, zone)}"


def _facts(dag: Dag, zone: Zone) -> Iterable[str]:
    yield cut(dag.schedule.cron or dag.schedule.summary or "", 200)
    for word, date in (("from", dag.start_date), ("until", dag.end_date)):
        if date:
            yield f"{word} {zone.date_of(date)}"
    yield "catches up" if dag.catchup else "no catch-up"
    if dag.is_paused:
        yield "paused"


def _summary(entries: Sequence[Entry], is_asked: bool) -> str:
    if not entries:
        return (
            "The schedule has no date there. Try a wider range." if is_asked else "It has no dates to show."
        )
    if not is_asked:
        return "These are the dates nearest to now. Give dates for others."
    if len(entries) <= MOST_DATES:
        return f"{counted(len(entries), 'date')}: {tally(entry.state for entry in entries)}."
    so_far = tally(entry.state for entry in entries if entry.state != TO_COME)
    counts = f" Up to now: {so_far}." if so_far else ""
    return f"Only the first {MOST_DATES} dates are shown; narrow the range for the others.{counts}"


def _backfill(visit: Visit, found: Found, entries: Sequence[Entry], state: str) -> tuple[Offer, ...]:
    gaps = [each.tick for each in entries if each.state == state]
    dates = [tick.logical_date.astimezone(found.zone.tz) for tick in gaps if tick.interval_end <= visit.now]
    if not dates:
        return ()
    # An offset in the command would stand in for the DAG's zone, and so lose its change of clocks.
    ends = (each.replace(tzinfo=None) if _needs_zone(found.dag) else each for each in (dates[0], dates[-1]))
    request = about(visit, Verb.BACKFILL, found.dag.dag_id, (Span(*map(Instant, ends)),))
    return if_allowed(visit, f"Backfill {len(dates):,} {state}", request)
