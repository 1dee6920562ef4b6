import json
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands import echo, parse, request_in
from bot.commands.verbs import GRAMMAR
from bot.model.request import Refusal, Request, TaskName, Verb
from bot.model.when import Day, DaysAgo, Instant, Latest, Month, Recent, RunId, Span

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)

PIECES = [
    *Verb,
    *sorted({flag for each in GRAMMAR.values() for option in each.options for flag in option.flags}),
    *("d", "a*", "*a*", "success", "latest", "3d", "today", "2024-06-01", "2024-06", "2/1/24", "02:00"),
    *("+09:00", "CST", "2024年6月1日", "まで", "1"),
    *(
        "airflow tasks clear",
        "airflow tasks test",
        "gcloud composer environments run",
        "manual__2024-06-01T00:00",
    ),
    *(
        "https://a/dags/d",
        "/runs/r",
        "/tasks/t",
        "?execution_date=",
        "<@U1>",
        "&amp;",
        '{"a": 1}',
        "```",
        "..",
    ),
    *"'\"“”`*\\=,-—~<>|{}[]%\n\u200b",
]
soup = st.lists(
    st.tuples(st.sampled_from(PIECES) | st.text(max_size=3), st.sampled_from(["", " ", " "])), max_size=9
)
openings = st.sampled_from(["", "d ", "d latest ", "d latest --reason ", "backfill d 2024-06 ", "--tag a "])


@seeded
@given(openings, soup, st.sampled_from([None, request_in("https://a/dags/d/runs/r/tasks/t")]))
def test_any_text_is_refused_or_read_as_a_request_whose_echo_parses_back(opening, pieces, about):
    text = opening + "".join(piece + gap for piece, gap in pieces)
    request_in(text)
    try:
        requests = [parse(text, about=about)]
    except Refusal as refusal:
        requests = [offer.request for offer in refusal.offers]
    for request in requests:
        assert parse(echo(replace(request, conf=None))) == replace(request, conf=None)


COMMANDS = {
    Verb.CLEAR: "clear d 2024-06",
    Verb.BACKFILL: "backfill d 2024-06",
    Verb.MARK: "mark failed d 2024-06",
    Verb.TRIGGER: "trigger d",
    Verb.UNPAUSE: "unpause d",
    Verb.LOGS: "logs d latest --task t",
    Verb.FREEZE: "freeze",
}
VALUES = {
    **dict.fromkeys(("NAME", "PATTERN", "ID", "TAG", "GLOB", "POOL"), "x"),
    "A,B": "skipped",
    "DATE": "2024-06-01",
    "ZONE": "Asia/Tokyo",
    "N": "2",
    "6h": "6h",
    "A..B": "02:00..03:00",
    "JSON": '{"a": "b c"}',
    "TEXT": "it's the users' data",
}


@seeded
@given(st.sampled_from(list(COMMANDS)), st.data())
def test_no_option_is_dropped(verb, data):
    """Each option changes the request, or else the command is refused."""
    options = data.draw(st.lists(st.sampled_from(GRAMMAR[verb].listed), min_size=1, max_size=5, unique=True))
    typed = []
    for option in options:
        flag = data.draw(st.sampled_from(option.flags)).replace(
            "--", data.draw(st.sampled_from(["--", "—", "–"]))
        )
        typed.append(f"{flag} {VALUES[option.spelling.split()[-1]]}" if option.takes_value else flag)
    try:
        whole = parse(" ".join([COMMANDS[verb], *typed]))
    except Refusal:
        return
    for one in typed:
        assert parse(" ".join([COMMANDS[verb], *(each for each in typed if each != one)])) != whole


names = st.from_regex(r"[\w.-]{1,6}", fullmatch=True).filter(lambda name: name != "-")
free_text = st.text(
    st.sampled_from("'\"“”‘’`*\\-—=&;<> \n")
    | st.characters(exclude_categories=["C"], exclude_characters="\u00a0"),
    min_size=1,
).filter(str.strip)
offsets = st.none() | st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
points = st.one_of(
    st.builds(Day, st.dates(date(1970, 1, 1), date(2999, 1, 1))),
    st.builds(Month, st.integers(1970, 2999), st.integers(1, 12)),
    st.builds(Instant, st.datetimes(datetime(1970, 1, 1), datetime(2999, 1, 1), timezones=offsets)),
    st.builds(DaysAgo, st.integers(0, 400)),
)
items = st.one_of(
    points.flatmap(lambda at: st.sampled_from([Span(at, at), Span(at, None), Span(None, at)])),
    st.builds(Recent, st.integers(1, 100_000).map(lambda minutes: timedelta(minutes=minutes))),
    st.just(Latest()),
)
whens = st.builds(
    lambda dates, ids: (*dates, *ids),
    st.lists(items, min_size=1, max_size=3, unique=True),
    st.lists(st.builds(RunId, free_text), max_size=2, unique=True),
)


@seeded
@given(
    st.builds(
        Request,
        verb=st.just(Verb.CLEAR),
        dag=names | st.sampled_from(["status", "latest", "2024-06", "last", "airflow", "*a", "*a*", "-f"]),
        when=whens,
        tasks=st.lists(st.builds(TaskName, names, st.none() | st.integers(0, 99)), unique=True).map(tuple),
        tags=st.sampled_from([(), ("b*",), ("a b", "-f")]),
        reason=st.none() | free_text,
        dry_run=st.booleans(),
    )
)
def test_the_echo_of_any_request_parses_back(request):
    assert parse(echo(request)) == request


@seeded
@given(st.dictionaries(names, free_text, max_size=3), st.sampled_from(["{}", "'{}'"]))
def test_a_conf_arrives_whole_and_its_values_never_reach_the_echo(conf, wrapping):
    typed = json.dumps(conf, ensure_ascii=False).replace("&", "&amp;").replace("<", "&lt;")
    request = parse(f"trigger d --conf {wrapping.format(typed)} -n")
    assert (json.loads(request.conf), request.dry_run) == (conf, True)
    assert echo(request) == echo(replace(request, conf=json.dumps(dict.fromkeys(conf))))
