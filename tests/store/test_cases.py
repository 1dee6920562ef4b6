from dataclasses import fields, replace
from datetime import UTC, date, datetime, timedelta, timezone
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from bot.model.case import Ending, Person, PlanState, Progress, StepState
from bot.model.dag import Link, LinkKind, State, Tick
from bot.model.journal import Evidence, Journal, Seen
from bot.model.plan import Concern, Effect, Fate, Kind, LeftRun, Notice, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Offer, Request, TaskName, Verb
from bot.model.when import Day, DaysAgo, Instant, Latest, Month, Recent, RunId, Span
from bot.model.zone import Zone
from tests.store.world import APPROVER, ASKER, PLACE, plan, race, step

ODD = "nul \0, half an emoji \ud83d, a whole one 🙂, 再実行 \u2028\r\n\t\"'\\u0000 %s :name"
AT = datetime(2024, 6, 1, 15, 0, 0, 1, tzinfo=UTC)
POINTS = [
    None,
    Day(date(2024, 2, 29)),
    Month(2024, 6),
    DaysAgo(0),
    Instant(datetime(2024, 6, 1)),
    Instant(AT),
    Instant(datetime(2024, 6, 1, tzinfo=timezone(-timedelta(hours=3, minutes=30)))),
    Instant(datetime(2024, 6, 1, tzinfo=ZoneInfo("Asia/Tokyo"))),
]
WHENS = (
    *(Span(first, last) for first in POINTS for last in POINTS),
    Recent(timedelta(minutes=90)),
    Recent(timedelta(days=800)),
    RunId("2024-06-01"),
    RunId("latest"),
    Latest(),
)
FULL_REQUEST = Request(
    Verb.BACKFILL,
    "sales_*",
    WHENS,
    tasks=(TaskName("a"), TaskName("m", 0)),
    task_regex=r"^a\d",
    exclude=(TaskName("b"),),
    states=tuple(State),
    tz="+09:00",
    tags=("daily",),
    owners=("data",),
    in_pool="warehouse",
    exclude_dags=("sales_eu",),
    failed_since=timedelta(hours=6),
    failed_between=Span(POINTS[4], POINTS[5]),
    conf=f'{{"key": "{ODD}"}}',
    pool="spare",
    max_active=3,
    env="prod",
    reason=ODD,
    mark_as=State.SKIPPED,
    try_number=2,
    topic=Verb.MARK,
    link_base="https://airflow.example.com",
    remarks=("Ignored -y.",),
    **{field.name: True for field in fields(Request) if field.default is False},
)


def test_the_sample_request_sets_every_field():
    assert [f.name for f in fields(Request) if getattr(FULL_REQUEST, f.name) == f.default] == []


def test_a_button_gives_back_the_very_request(store):
    requests = [FULL_REQUEST, *map(Request, Verb)]
    back = [store.cases.offer(each) for each in store.cases.keep_offers(requests)]
    assert back == requests
    # Equality passes over these: how it was typed, and each instant's offset.
    assert (back[0].link_base, back[0].remarks) == (FULL_REQUEST.link_base, FULL_REQUEST.remarks)
    assert offsets(back[0]) == offsets(FULL_REQUEST)


def offsets(request):
    points = [span.first for span in request.when if isinstance(span, Span)]
    return [point.at.utcoffset() for point in points if isinstance(point, Instant)]


def test_a_request_keeps_its_id_and_no_other_has_it(store):
    one, other = Request(Verb.THAW), Request(Verb.FREEZE)
    ids = store.cases.keep_offers([one, other, one])
    assert ids[0] == ids[2] != ids[1]
    assert store.cases.keep_offers([one]) == ids[:1]
    assert store.cases.keep_offers([]) == []


def test_an_unknown_id_finds_nothing(store):
    assert (store.cases.get("unknown"), store.cases.offer("unknown")) == (None, None)


def test_a_plan_comes_back_exactly(store):
    tasks = tuple(
        PlannedTask("タスク", effect, 3, State.NONE, 2, "id", True, State.SKIPPED, fate, ODD, "setup")
        for effect in Effect
        for fate in Fate
    )
    runs = (
        PlannedRun(AT, tasks, "manual 1", is_dated=False),
        PlannedRun(AT, (PlannedTask("a", Effect.CREATE),), tick=Tick(AT, AT, AT + timedelta(days=1))),
    )
    zone = Zone("Asia/Tokyo", "+09:00", "from the DAG's schedule")
    whole = Plan(
        FULL_REQUEST,
        "prod",
        zone,
        {"sales": zone},
        steps=tuple(Step(kind, "sales", runs, after=tuple(range(n))) for n, kind in enumerate(Kind)),
        notices=tuple(Notice(concern, ODD, (Offer("Again", FULL_REQUEST),)) for concern in Concern),
        left=(LeftRun("sales", AT, "all done"),),
        links=tuple(Link("sales", "marts", kind, "wait") for kind in LinkKind),
        max_active=7,
        usually_takes=timedelta(seconds=90.000001),
    )
    case = store.cases.add(whole, Person("U1", ODD, frozenset({"S1", "S2"})), PLACE)
    assert store.read(case) == case


def test_progress_and_journal_come_back_exactly(store, steps):
    endings = tuple(Ending("run", AT, "a", 2, state, 3, True, is_listed=False) for state in State)
    progress = [Progress(state, ODD, 4, endings, ODD, AT, AT + timedelta(hours=1)) for state in StepState]
    evidence = Evidence((Seen("a", -1, State.FAILED, 1, 2, "id"),), AT, True, True, 9)
    journal = Journal(evidence, 1, "token", AT, 2, ODD)
    case = store.start(*(step(day + 1) for day in range(len(progress))))
    assert steps.begin(case.id, 0, Progress(StepState.SENDING), journal)
    assert steps.journals(case.id) == {0: journal}
    steps.report(case.id, dict(enumerate(progress)), stall=ODD)
    assert store.read(case).progress == tuple(progress)
    assert store.cases.events(case.id)[-1].detail == ODD


def test_any_text_can_be_the_reason_for_a_freeze(store):
    case, person = store.start(), replace(APPROVER, name=ODD)
    store.decisions.freeze(person, ODD)
    assert store.decisions.frozen() == store.read(case).why == ODD
    assert [(event.person, event.detail, event.at) for event in store.cases.events(None)] == [
        (person, ODD, store.now)
    ]


@pytest.mark.parametrize("shown", [plan(), plan(step(), dry_run=True)], ids=["empty", "dry run"])
def test_a_plan_that_is_only_shown_cannot_be_approved_and_is_not_history(store, shown):
    case = store.cases.add(shown, ASKER, PLACE)
    assert not store.approve(case)
    assert store.read(case).state is PlanState.SHOWN
    assert list(store.cases.history()) == []


def test_history_is_newest_first_and_narrows_by_dag_and_time(store):
    old = store.propose(step(1), step(2))
    store.wait(days=1)
    new = store.propose(step(dag_id="marts"))
    assert list(store.cases.history()) == [new, old]
    assert list(store.cases.history("sales")) == [old]
    assert list(store.cases.history(since=store.now.astimezone(ZoneInfo("Asia/Tokyo")))) == [new]


def test_of_simultaneous_deliveries_one_is_a_command(store):
    counts = race(*[partial(store.cases.count_command, "event", "U1")] * 10)
    assert (counts.count(1), counts.count(None)) == (1, 9)


def test_a_redelivery_is_known_a_day_later(store):
    store.cases.count_command("event", "U1")
    store.wait(days=1, minutes=1)
    assert store.cases.count_command("other", "U1") == 1
    assert store.cases.count_command("event", "U1") is None


def test_commands_are_counted_for_each_person_over_a_rolling_minute(store):
    count = store.cases.count_command
    assert count("a", "U1") == 1
    store.wait(seconds=59)
    assert [count("b", "U1"), count("b", "U1"), count("c", "U2")] == [2, None, 1]
    store.wait(seconds=1)
    assert count("d", "U1") == 2
