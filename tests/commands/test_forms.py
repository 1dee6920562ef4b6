"""What clean commands mean, and that every other spelling means the same."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from bot.commands import echo, parse
from bot.model.dag import State
from bot.model.request import Request, TaskName, Verb
from bot.model.when import Day, DaysAgo, Instant, Latest, Month, Recent, RunId, Span

FIRST, SECOND = Day(date(2024, 6, 1)), Day(date(2024, 6, 2))
RUN = "scheduled__2024-06-01T00:00:00+00:00"
HEADLINE = "sales 2024-06-01..2024-06-02 --only-failed"


def only(point):
    return Span(point, point)


@pytest.mark.parametrize(
    ("text", "when"),
    [
        ("2024-06-01", [only(FIRST)]),
        ("2024-06", [only(Month(2024, 6))]),
        ("2024-06-01T02:00", [only(Instant(datetime(2024, 6, 1, 2)))]),
        ("2024-06-01T09:00+09:00", [only(Instant(datetime(2024, 6, 1, tzinfo=UTC)))]),
        ("2024-06-01..2024-06-02", [Span(FIRST, SECOND)]),
        ("2024-06-01..", [Span(FIRST, None)]),
        ("..2024-06-02", [Span(None, SECOND)]),
        ("2024-06-01,latest,2024-06-01", [only(FIRST), Latest()]),
        ("yesterday..today", [Span(DaysAgo(1), DaysAgo(0))]),
        ("3d", [Recent(timedelta(days=3))]),
        (RUN, [RunId(RUN)]),
        ("--run-id 2024-06-01 --run-id 'a b/c'", [RunId("2024-06-01"), RunId("a b/c")]),
        ("--run-id rc--２０２４", [RunId("rc--２０２４")]),
        ("-s 2024-06-01", [Span(FIRST, None)]),
        ("-e 2024-06-02", [Span(None, SECOND)]),
    ],
)
def test_each_when_has_one_meaning(text, when):
    assert parse(f"sales {text}") == Request(Verb.CLEAR, "sales", tuple(when))


@pytest.mark.parametrize(
    ("text", "request_"),
    [
        ("", Request(Verb.FAILURES)),
        ("sales_* --env prod", Request(Verb.FAILURES, "sales_*", env="prod")),
        ("--tag a --owner b", Request(Verb.FAILURES, tags=("a",), owners=("b",))),
        ("*sales* latest", Request(Verb.CLEAR, "*sales*", (Latest(),))),
        ("*_eu latest -t load.*", Request(Verb.CLEAR, "*_eu", (Latest(),), task_regex="load.*")),
        ("*_eu latest —exclude-dag a*", Request(Verb.CLEAR, "*_eu", (Latest(),), exclude_dags=("a*",))),
        ("*backfill* latest", Request(Verb.CLEAR, "*backfill*", (Latest(),))),
        ("clear status latest", Request(Verb.CLEAR, "status", (Latest(),))),
        ("airflow latest", Request(Verb.CLEAR, "airflow", (Latest(),))),
        ("'latest' latest", Request(Verb.CLEAR, "latest", (Latest(),))),
        ("2024_report latest", Request(Verb.CLEAR, "2024_report", (Latest(),))),
        ("latest --tag a", Request(Verb.CLEAR, None, (Latest(),), tags=("a",))),
        ("-R '^a|b$' latest", Request(Verb.CLEAR, "^a|b$", (Latest(),), dag_regex=True)),
        ("d latest --task ロード１", Request(Verb.CLEAR, "d", (Latest(),), (TaskName("ロード１"),))),
        ("--failed-since 6h", Request(Verb.CLEAR, failed_since=timedelta(hours=6))),
        (
            "--failed-between 02:00..03:30",
            Request(
                Verb.CLEAR,
                failed_between=Span(Instant(datetime(1900, 1, 1, 2)), Instant(datetime(1900, 1, 1, 3, 30))),
            ),
        ),
        ("backfill d -s 2024-06-01 --pool p", Request(Verb.BACKFILL, "d", (only(FIRST),), pool="p")),
        ("mark skipped d latest", Request(Verb.MARK, "d", (Latest(),), mark_as=State.SKIPPED)),
        (
            "logs d latest --task a[3] --try 2",
            Request(Verb.LOGS, "d", (Latest(),), (TaskName("a", 3),), try_number=2),
        ),
        ("unpause d", Request(Verb.UNPAUSE, "d")),
        ("history", Request(Verb.HISTORY)),
        ("help mark", Request(Verb.HELP, topic=Verb.MARK)),
        ("backfill --help", Request(Verb.HELP, topic=Verb.BACKFILL)),
    ],
)
def test_each_command_has_one_meaning(text, request_):
    assert parse(text) == request_
    assert parse(echo(request_)) == request_


SPELLINGS = {
    HEADLINE: [
        f"/rerun {HEADLINE}",
        f"<@U012AB>\u00a0{HEADLINE}",
        f"<@U012AB|bot>: /rerun Clear {HEADLINE}",
        f"`{HEADLINE}`",
        f"```\n/rerun {HEADLINE}\n```",
        f"*{HEADLINE}*",
        f"\ufeff{HEADLINE}\r\n",
        "sales 2024-06-01..2024-06-02 —only-failed",
        "sales 2024-06-01…2024-06-02 –only-failed",
        "sales 2024‑06‑01–2024‑06‑02 –f",
        "sales\u30002024-06-01..2024-06-02\u00a0--only-\u200bfailed",
        "ｓａｌｅｓ　２０２４－０６－０１～２０２４－０６－０２　－－ｏｎｌｙ－ｆａｉｌｅｄ",
        "sales ２０２４ー０６ー０１〜２０２４ー０６ー０２ ーーonly-failed",
        "**sales** *2024-06-01..2024-06-02* *--only-failed*",
        "`sales` `2024-06-01..2024-06-02` `-f`",
        "“sales” ‘2024-06-01 ~ 2024-06-02’ -only-failed",
        "--only_failed sales 2024-6-1 - 2024-6-2",
        "sales 2024-06-01 — 2024-06-02 -f -f",
        "sales from 2024/06/01 to 2024/06/02 -f",
        "sales 1 Jun 2024 - June 2, 2024 -f",
        "*clear* sales 2024-06-01..2024-06-02 -f",
        "sales 20240601..20240602 -f",
        "sales 2024-06-01..02 -f",
        "sales 2024. 6. 1. ~ 2024. 6. 2. -f",
        "sales 2024年6月1日(土)から2024年6月2日まで -f",
        "sales 2024年6月1日〜6月2日 -f",
        "sales 2024년 6월 1일부터 2024년 6월 2일까지 -f",
        "sales <tel:2024-06-01|2024-06-01>..2024-06-02 -f",
        "sales -s2024-06-01 --end-date=2024-06-02 -f",
        "airflow tasks clear sales -s 2024-06-01 -e 2024-06-02 -fy",
        "```bash\n$ airflow tasks clear \\\n  -s 2024-06-01\\\r\n  -e 2024-06-02 \\\n  -f sales\n```",
        "airflow tasks clear sales \\ -s 2024-06-01 \\ -e 2024-06-02 -f -x -X -v -S /opt/dags",
        "airflow clear -f --start_date='2024-06-01' --end_date=\"2024-06-02\" sales",
        "kubectl exec -n airflow web-0 -c web -- airflow tasks clear sales -s 2024-06-01 -e 2024-06-02 -f",
        "docker exec -it airflow airflow tasks clear sales -s 2024-06-01 -e 2024-06-02 -f",
    ],
    "d 2024-06-01T03:20Z": [
        "d 2024-06-01 03:20:00+00",
        "d 2024-06-01T03:20:00+0000",
        "d 2024-06-01, 03:20:00 UTC",
        "d 2024-06-01, 05:20:00 CEST",
        'd "2024-05-31 22:20:00.000000-05:00"',
        "d 2024-05-31 22:20 -05:00",
        "d 20240601T032000Z",
        "d 2024年6月1日 12時20分 JST",
    ],
    "d 2024-06-01T02:00+09:00..2024-06-01T03:30+09:00": ["d 2024-06-01T02:00+09:00..03:30"],
    "d 2024-06-01T02:00..": ["d -s 2024-06-01 02:00", "-s 2024-06-01 02:00 d"],
    "d --failed-between 2024-06-01T02:00..03:30": ["--failed-between 2024-06-01 02:00 ~ 2024-06-01 03:30 d"],
    "d latest --reason 'a b'": ["d latest --reason a\u00a0b"],
    "d ..2024-06-01": ["d 2024年6月1日まで"],
    "d yesterday": ["d Yesterday", "d 昨日", "d 어제", "d 1 day ago"],
    "d 3d": ["d last 3 days", "d 72h"],
    "d 2024-06,2024-08": ["d 2024年6月、2024年8月", "d 2024/6, 2024/8"],
    f"d {RUN}": [f"d {RUN.replace('+', ' ')}", f"d `{RUN}`", f"d --run-id {RUN}"],
    "d --run-id rc--1": ["d —run-id rc—1"],
    "etl.run latest --task a.io": ["<http://etl.run|etl.run> latest --task <http://a.io|a.io>"],
    "d latest --task a --task b": ["d latest --task a,b", "d latest --task *a* --task=`b`"],
    "d latest --future --trial": ["d latest -future -trial"],
    "d latest -d -t '^a$'": ["d latest -dt “^a$”", "d latest -t'^a$' -d", "d latest -d -t ^a$"],
    "d latest --tz +09:00": ["d latest --tz UTC+9", "d latest --tz jst", "d latest --tz=+0900"],
    "d latest --state failed,upstream_failed": ["d latest --state FAILED --state 'upstream failed'"],
    "--failed-between 02:00..03:30": ["--failed-between 2:00-3:30", "--failed-between 2時〜3時30分"],
    "pause d --env prod": ["--env prod pause d", "airflow dags pause d --env prod -y"],
    "backfill d 2024-06-01..2024-06-02 --reset-dagruns": [
        "airflow dags backfill -s 2024-06-01 -e 2024-06-02 --reset-dagruns --yes d",
        "airflow backfill -s 2024-06-01 -e 2024-06-02 --reset_dagruns -l -x --delay-on-limit 5 d",
        "airflow backfill create --dag-id d --from-date 2024-06-01 --to-date 2024-06-02 "
        "--reprocess-behavior completed",
    ],
    "backfill d 2024-06-01 --rerun-failed-tasks --max-active 2": [
        "airflow backfill create --dag-id d --start-date 2024-06-01 --end-date 2024-06-01 "
        "--reprocessing-behavior failed --max-active-runs 2"
    ],
    "backfill d 2024-06-01 --env prod": [
        "gcloud composer environments run prod --location l dags -- backfill d -s 2024-06-01",
        "gcloud beta composer environments run --project=p prod dags backfill — d -e 2024-06-01",
        "gcloud composer environments run projects/p/locations/l/environments/prod backfill -- d 2024-06-01",
    ],
    "d latest --task a,b": ["airflowctl tasks clear d latest --task-ids a,b --no-dry-run"],
    'trigger d 2024-06-01 --conf {"a":1}': ["""airflow dags trigger -e 2024-06-01 -c '{"a": 1}' d"""],
}


@pytest.mark.parametrize(
    ("clean", "typed"), [(clean, typed) for clean, forms in SPELLINGS.items() for typed in forms]
)
def test_another_spelling_equals_the_clean_form(clean, typed):
    assert parse(typed) == parse(clean)


def test_the_slash_command_may_have_another_name():
    assert parse(f"/redo {HEADLINE}", command="/redo") == parse(HEADLINE)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("the vendor's file wasn't there", "the vendor's file wasn't there"),
        ("'it's late'", "it's late"),
        ("'it'\\''s late'", "it's late"),
        ("'tis late", "'tis late"),
        ("“it’s late — again…”", "it’s late — again…"),
        ("late — *very* late - see `x`", "late — *very* late - see `x`"),
        ('"tried --trial first"', "tried --trial first"),
        ("a &amp; b &amp;lt; <https://t.example/1|ticket>", "a & b &lt; https://t.example/1"),
        ("「障害（１）の　再実行」", "障害（１）の　再実行"),
    ],
)
@pytest.mark.parametrize("later", ["--dry-run", "—dry-run", "-n", "`-n`"])
def test_a_reason_is_kept_as_typed_and_ends_at_the_next_option(typed, reason, later):
    request = parse(f"d latest --reason {typed} {later}")
    assert (request.reason, request.dry_run, request.trial) == (reason, True, False)


@pytest.mark.parametrize(
    "typed",
    [
        """--conf {"a": "it's --x  —１", "b": [1]}""",
        """--conf '{"a": "it's --x  —１", "b": [1]}'""",
        """--conf=‘{“a”:\u00a0“it's --x  —１”, “b”: [1]}’""",
        '''-c "{\\"a\\": \\"it's --x  —１\\", \\"b\\": [1]}"''',
        """--conf `{\n  "a": "it's --x  —１",\n  "b": [1]\n}`""",
    ],
)
def test_a_conf_keeps_its_values_and_shows_only_its_keys(typed):
    request = parse(f"trigger d {typed} -n")
    assert json.loads(request.conf) == {"a": "it's --x  —１", "b": [1]}
    assert echo(request) == """trigger d --conf '{"a": …, "b": …}' --dry-run"""


def test_ignored_flags_and_a_pasted_end_date_are_remarked_on():
    ignored, whole_day = parse("airflow tasks clear d -e 2024-06-02 -y").remarks
    assert ignored == "Ignored -y: approval is never skipped."
    assert "whole day" in whole_day
    assert parse("airflow tasks clear d -e 2024-06-02T00:00").remarks == ()


def test_the_echo_of_a_clean_command_is_that_command():
    assert echo(parse(HEADLINE)) == HEADLINE


def test_the_echo_hides_no_option_even_of_another_verb():
    assert echo(Request(Verb.PAUSE, "d", trial=True)) == "pause d --trial"
