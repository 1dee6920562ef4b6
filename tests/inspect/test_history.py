from contextlib import closing

import pytest

from bot.model.request import Refusal, Verb
from tests.inspect.asker import Reply
from tests.inspect.records import APPROVER, ASKER, Records


@pytest.fixture
def records(tmp_path):
    rules = [{"dags": "secret", "requesters": ["UAPPROVER"], "approvers": ["UAPPROVER"]}, {"dags": "*"}]
    with closing(Records(tmp_path, rules)) as made:
        yield made


def history(records, dag=None, **options):
    return Reply(records.say(Verb.HISTORY, dag, **options), options.get("env")).text


def test_history_names_the_people_the_reason_and_the_end_newest_first(records):
    first = records.propose("sales", reason="late file")
    records.desk.approve(first, APPROVER)
    records.say(Verb.FREEZE, reason="warehouse down")
    second = records.propose("stock", env="dev", conf='{"key": "hunter2"}')
    records.desk.cancel(second, ASKER)

    text = history(records)

    assert text.index(second) < text.index("Frozen by asker: warehouse down") < text.index(first)
    assert f"2024-06-01 01:00 · prod · plan {first}" in text
    assert "Asked by asker, approved by approver\nReason: late file\n1 task in sales: held" in text
    assert "1 task in stock: cancelled" in text
    assert "hunter2" not in text
    assert first not in history(records, "st*")
    assert second not in history(records, env="prod")


def test_a_plan_is_shown_only_to_those_who_may_read_all_its_dags(records):
    plan = records.propose("sales", "secret", by=APPROVER)

    assert plan in history(records, "sales", by=APPROVER)
    assert plan not in history(records) + history(records, "sales") + history(records, "se*")
    with pytest.raises(Refusal, match="may not read secret"):
        history(records, "secret")


def test_a_long_history_says_that_older_plans_are_left_out(records):
    oldest, *_, newest = [records.propose("x" * 250, reason="why " * 900) for _ in range(11)]

    text = history(records)

    assert newest in text
    assert oldest not in text
    assert "Older ones are left out" in text
