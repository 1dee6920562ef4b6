import pytest

from bot.commands import echo, parse
from bot.model import limits
from bot.model.request import Refusal


def refusal_of(text):
    with pytest.raises(Refusal) as caught:
        parse(text)
    return caught.value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("d --only-failed", "Dates are required"),
        ("airflow tasks clear d -y", "Dates are required"),
        ("backfill d", "Dates are required"),
        ("2024-06-01", "No DAG"),
        ("pause", "No DAG"),
        ("d 2024-06-02..2024-06-01", "ends before it starts"),
        ("d -s 2024-07 -e 2024-06-30", "ends before it starts"),
        ("d today..yesterday", "ends before it starts"),
        ("--failed-between 03:30..02:00", "Swap the times, or give each its day"),
        ("--failed-between 02:00", "both ends"),
        ("d 2023-02-29", "not in the calendar"),
        ("d 2024-13", "not in the calendar"),
        ("d 0024-06-01", "year"),
        ("d 2024-06-01T25:00", "not a time of day"),
        ("d 2024-06-01 02:00 pm", "24-hour"),
        ("d 2024-06-01 JST", "--tz"),
        ("d 06-01~06-09", "no year"),
        ("d 6월 1일", "no year"),
        ("d ..", "date is missing"),
        ("d 2024-06-01,", "date is missing"),
        ("d 0d", "out of range"),
        ("d my-run", "--run-id"),
        ("d latest -s 2024-06-01", "left over"),
        ("d -s 2024-06-01..2024-06-02", "one date"),
        ("backfil d 2024-06-01", "Did you mean backfill?"),
        ("d latest --only-faild", "Did you mean --only-failed"),
        ("d latest -dry", "--dry-run"),
        ("d latest -z", "not an option"),
        ("d latest --reset-dagruns", "option of backfill"),
        ("freeze --dry-run", "not of freeze"),
        ("freeze d", "does not take"),
        ("pause d today", "does not take"),
        ("d latest --task ''", "needs a value"),
        ("d latest --task=", "needs a value"),
        ("d latest --task a,", "not a task's name"),
        ("d latest --task load*", "use -t"),
        ("d latest --task --dry-run", "needs a value"),
        ("d latest --reason --dry-run", "needs a value"),
        ("d latest -t", "needs a value"),
        ("d latest --dry-run=false", "takes no value"),
        ('d latest --reason "late --task "a"', "not closed"),
        ("d latest --env a --env b", "twice"),
        ("gcloud composer environments run a dags pause -- d --env b", "twice"),
        ("d latest -f -r", "contradict"),
        ("d latest --from-failed --state failed", "contradict"),
        ("d latest --task a --exclude a", "contradict"),
        ("d latest -n --no-dry-run", "contradict"),
        ("--failed-since 1h --failed-between 1:00..2:00", "contradict"),
        ("backfill d today --reprocess-behavior none --reset-dagruns", "contradict"),
        ("d latest --state faild", "Did you mean failed"),
        ("d latest --max-active 0", "from 1"),
        ("d latest --tz Tokyo", "Asia/Tokyo?"),
        ("d latest --tz PST", "one time zone"),
        ("d latest -t '(?=a)'", "RE2"),
        ("-R '(' latest", "RE2"),
        ("'^a$' latest", "add -R"),
        ("mark d latest", "success, failed or skipped"),
        ("logs d latest --task a --task b", "--task"),
        ("help backfil", "Did you mean backfill?"),
        ("https://example.com/home", "not to a DAG"),
        ("https://example.com/dags/d/runs/r today", "already names a run"),
        ("airflow tasks clear d -s ${START}", "placeholder"),
        ("airflow tasks clear <dag_id> -s 2024-06-01", "placeholder"),
        ("gcloud composer environments run $ENV dags pause -- d", "placeholder"),
        ("airflow dags pause a &amp;&amp; airflow dags pause b", "one Airflow command"),
        ("airflow dags delete d", "cannot do"),
        ("airflow dags trigger d -r mine", "cannot be honoured"),
        ("airflow dags backfill d -s 2024-06-01 --disable-retry", "cannot be honoured"),
        ("d latest --reason a\0b", "control character"),
        pytest.param("d" * (limits.COMMAND_CHARACTERS + 1), "4,001 characters", id="too long"),
    ],
)
def test_a_refusal_names_its_cause_and_prints_nothing(text, cause, capfd):
    assert cause in refusal_of(text).message
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("typed", "readings"),
    [
        ("2/1/2021", ["2021-01-02", "2021-02-01"]),
        ("4/23/22", ["2022-04-23"]),
        ("1.6.2024..2.6.2024", ["2024-06-01..2024-06-02", "2024-01-06..2024-02-06"]),
        ("240601", ["2024-06-01", "2001-06-24", "2406-01"]),
        ("2024-06-01 2024-06-05", ["2024-06-01..2024-06-05", "2024-06-01,2024-06-05"]),
        ("2024-06-01 02:00-03:30", ["2024-06-01T02:00..2024-06-01T03:30", "2024-06-01T02:00-03:30"]),
        ("2024-06-01, 03:20:00 CST", ["2024-06-01T03:20-06:00", "2024-06-01T03:20+08:00"]),
        ("-s 2/1/2021", ["2021-01-02..", "2021-02-01.."]),
    ],
)
def test_an_ambiguous_date_offers_the_whole_request_in_each_reading(typed, readings):
    offers = refusal_of(f"d {typed} --task a -n").offers
    assert [offer.label for offer in offers] == readings
    assert [offer.request for offer in offers] == [parse(f"d {each} --task a -n") for each in readings]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("airflow tasks test d a 2024-06-01", "backfill d 2024-06-01 --task a -i --reset-dagruns"),
        ("airflow tasks test d a", "d latest --task a"),
        ("gcloud composer environments run e tasks test -- d a mine", "d --run-id mine --task a --env e"),
    ],
)
def test_tasks_test_offers_a_real_run_of_that_task(line, offered):
    assert [offer.request for offer in refusal_of(line).offers] == [parse(offered)]


@pytest.mark.parametrize(
    "text",
    [
        """trigger d --conf {"pin": "271828\"""",
        """trigger d --conf '{"pin": 271828,}'""",
        """trigger d --conf {"pin": 1, "pin": 271828}""",
        """trigger d --conf {"a": 1} "pin": 271828 }""",
        """trigger d --conf '[271828]'""",
        """trigger d --conf {"a": NaN, "pin": 271828}""",
        """trigger d -c pin = 271828""",
        """trigger d --cnof={"a": 1, "pin": 271828 }""",
        """trigger d {"a": 1, "pin": 271828 }""",
        """trigger d '{"a": 1, "pin": 271828 }'""",
        """trigger d -c {"pin": 271828} -c {"pin": 1}""",
        """d latest --conf {"pin": 271828}""",
        """airflow dags trigger d -c '{"pin": "271828${X}"}'""",
    ],
)
def test_no_refusal_quotes_a_conf_value(text):
    refusal = refusal_of(text)
    assert "271828" not in refusal.message + repr(refusal.__context__) + repr(refusal.offers)


def test_a_word_that_is_no_date_is_offered_as_a_run_id():
    assert [offer.request for offer in refusal_of("d Rc--1 -f").offers] == [parse("d --run-id Rc--1 -f")]


def test_an_echo_with_hidden_conf_values_cannot_be_run():
    assert "typed again" in refusal_of(echo(parse('trigger d --conf {"pin": 1}'))).message
