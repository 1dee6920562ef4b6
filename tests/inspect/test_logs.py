import pytest

from bot.model.request import Refusal, Request, Verb
from bot.model.when import Latest
from tests.support.spec import task


def test_each_try_of_a_mapped_index_has_its_own_error_and_end(airflow, asker):
    dag = airflow.add_dag(task("m", mapped=2, retries=1, retry_delay=0), schedule=None)
    dag.say("\n".join(f"line {number} {'x' * 400}" for number in range(100)), "m[1]")
    dag.fail("m[1]", message="first fault", try_number=1)
    dag.fail("m[1]", message="second fault", try_number=2)
    dag.trigger("2024-06-01")
    dag.wait_until_idle()

    last = asker(f"logs {dag} latest --task m")
    first = asker(last.button("Try 1"))

    assert "m[1] of 2024-06-01" in last.text
    assert "try 2 of 2" in last.text
    assert last.code[0].endswith("second fault")
    assert first.code[0].endswith("first fault")
    assert "second fault" not in first.text
    assert "line 0 " not in first.text
    assert "names no exception" in asker(f"logs {dag} latest --task m[0]").text
    with pytest.raises(Refusal, match="has had 2 tries, so there is no try 3"):
        asker(f"logs {dag} latest --task m[1] --try 3")
    with pytest.raises(Refusal, match=r"has no m\[7\]"):
        asker(f"logs {dag} latest --task m[7]")


def test_the_one_failed_task_is_chosen_and_several_are_offered(airflow, asker):
    dag = airflow.add_dag("g.a, g.b >> z")
    dag.seed("2024-06-01", {"g.a": "failed", "g.b": "failed"}, error="both")
    dag.seed("2024-06-02", {"g.b": "failed"}, error="only b")

    assert "only b" in asker(f"logs {dag} 2024-06-02 --task g").code[0]
    assert "only b" in asker(Request(Verb.LOGS, dag.id, (Latest(),), env="prod")).code[0]
    with pytest.raises(Refusal, match="3 tasks that fit have failed") as several:
        asker(f"logs {dag} 2024-06 --task g")
    offers = several.value.offers
    assert [offer.label for offer in offers] == ["g.b 2024-06-02", "g.a 2024-06-01", "g.b 2024-06-01"]
    error, tail = asker(offers[1].request).code
    assert tail.endswith(error)
    assert error == "RuntimeError: both"
    for text, said in {
        "2024-06-02 --task z": r"has not run \(upstream failed\)",
        "2024-06-02 --task g.bb": "Did you mean g.b",
        "2024-07-01 --task z": "No run",
    }.items():
        with pytest.raises(Refusal, match=said):
            asker(f"logs {dag} {text}")
