"""Every kind of card, against the text stored in cards/. `UPDATE_CARDS=1 pytest` rewrites those files."""

import csv
import io
import os
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image, ImageColor

from bot.model.answer import Passage
from bot.model.case import Event, Happening, PlanState
from bot.model.plan import Fate
from bot.sandbox.slack import render, validate
from bot.sandbox.slack.blocks import nodes, validate_view
from bot.sandbox.slack.reading import buttons, mentions
from bot.slack import blocks, files
from bot.wording.card import card
from bot.wording.full_list import page
from bot.wording.outcome import reply
from bot.wording.private import answer_parts
from bot.wording.times import stretches
from tests.slack.cases import CASES, HOSTILE, LONG, NOW, POLICY, TOKYO, case, day, step, task

STORED = Path(__file__).with_name("cards")
NAMES = {"UREQUESTER": "requester", "UAPPROVER2": "approver2", "SONCALL": "oncall", "SFINANCE": "finance"}
ANNOUNCED = {
    PlanState.FINISHED: Happening.ENDED,
    PlanState.STOPPED: Happening.ENDED,
    PlanState.HELD: Happening.HELD,
}


def keep(requests):
    return [f"offer-{number}" for number in range(len(requests))]


def card_of(shown):
    return card(shown, POLICY.needs(shown.plan, 0), "/rerun", NOW)


def messages(shown):
    """The card, and the reply under it if there is one."""
    said = [card_of(shown).parts]
    if happening := ANNOUNCED.get(shown.state):
        said.append(reply(shown, Event(1, NOW, happening, shown.id, detail=shown.why or "")))
    return [blocks.message(parts, keep) for parts in said]


def pinged(message):
    return mentions(message["blocks"], message["text"])


@pytest.mark.parametrize("name", CASES)
def test_a_card_reads_as_stored_and_fits_slack(name):
    said = messages(CASES[name])
    texts = [render(each["blocks"], NAMES) for each in said]
    whole, file = "\n\n--- in the thread ---\n".join(texts) + "\n", STORED / f"{name}.txt"
    if os.environ.get("UPDATE_CARDS"):
        file.write_text(whole)
    assert whole == file.read_text()
    assert max(map(len, texts)) < 8_000
    for each in (*said, blocks.message(card_of(CASES[name]).simpler, keep)):
        validate(each["blocks"])


@pytest.mark.parametrize("name", CASES)
def test_only_a_proposal_can_be_approved_and_buttons_carry_only_ids(name):
    shown = CASES[name]
    found = buttons(messages(shown)[0]["blocks"])
    assert ("approve" in {each.action_id for each in found}) == (shown.state is PlanState.PROPOSED)
    assert all(each.value == shown.id or each.value.startswith("offer-") for each in found)


def test_a_card_notifies_approvers_only_when_it_needs_them():
    assert pinged(messages(CASES["headline"])[0]) == set()
    assert pinged(messages(CASES["needs_two"])[0]) == {"SFINANCE", "UAPPROVER2"}
    assert pinged(messages(CASES["succeeded"])[1]) == {"UREQUESTER"}


def test_hostile_text_never_pings_formats_or_links():
    passages = tuple(Passage(HOSTILE, style) for style in ("plain", "title", "code", "small"))
    private = blocks.message(answer_parts(passages), keep)
    proposal, (finished, outcome) = messages(CASES["hostile"])[0], messages(CASES["hostile_ending"])
    assert [pinged(each) for each in (private, proposal, finished, outcome)] == [
        set(),
        set(),
        set(),
        {"UREQUESTER"},
    ]
    for each in (private, proposal, finished, outcome):
        assert HOSTILE in render(each["blocks"])
        for node in nodes(each["blocks"]):
            assert node.get("type") != "mrkdwn" or node["text"].startswith("<!date^")
            assert node.get("type") != "plain_text" or node["emoji"] is False


def test_a_conf_value_is_on_no_card():
    assert "hunter2" in CASES["trigger"].plan.request.conf
    assert "hunter2" not in str(messages(CASES["trigger"]))


def test_the_full_list_has_every_task_and_every_notice_whole():
    shown, texts = CASES["600_tasks"], []
    while not texts or "[Next]" in texts[-1]:
        view = blocks.modal("Full list", page(shown, len(texts) + 1), keep)
        validate_view(view)
        texts.append(render(view["blocks"]))
    whole = "\n".join(texts)
    assert [whole.count(f"{LONG}{n:03} ") for n in range(200)] == [3] * 200
    assert all(notice.text in whole for notice in shown.plan.notices)


def test_a_range_on_a_card_never_hides_a_gap():
    dates = [day(n) for n in (1, 2, 3, 5, 7, 9, 10)] + [day(10, hour) for hour in (5, 6, 7)]
    assert stretches(dates, TOKYO) == [
        "2024-06-01..2024-06-03",
        *("2024-06-05", "2024-06-07", "2024-06-09", "2024-06-10"),
        "2024-06-10 05:00..2024-06-10 07:00",
    ]


def test_a_long_answer_comes_in_several_messages_that_each_fit():
    parts = answer_parts(tuple(Passage(f"{n} {'x' * 300}") for n in range(60)))
    said = [blocks.message(some, keep)["blocks"] for some in blocks.in_messages(parts)]
    for each in said:
        validate(each)
    assert sum(map(len, said)) == 60


def test_the_csv_has_every_task_and_no_formula():
    blocked = task("-2+3", fate=Fate.BLOCKED, cause=" =HYPERLINK(1)")
    odd = step("@sales", day(1), blocked, task("load"))
    odd = replace(odd, runs=(replace(odd.runs[0], run_id="=cmd|' /C calc'!A0"),))
    rows = list(
        csv.DictReader(io.StringIO(files.table(case("sales 2024-06-01", odd).plan).decode("utf-8-sig")))
    )
    assert [(row["task_id"], row["map_index"]) for row in rows] == [("'-2+3", "-1"), ("load", "-1")]
    assert [rows[0][key][0] for key in ("dag_id", "run_id", "cause")] == ["'"] * 3
    assert rows[0]["date"] == "2024-06-01T00:00:00+09:00"


def test_the_grid_stays_small_and_keeps_one_overwrite_among_thousands_of_cells():
    tasks = [task(f"t{n}") for n in range(5)]
    steps = [step("sales", day(n), *tasks) for n in range(3_000)]
    steps[1_500] = step("sales", day(1_500), task("t0", "success"))
    image = Image.open(io.BytesIO(files.grid(case("sales 2024-06..", *steps).plan)))
    cells = image.crop((100, 0, *image.size))
    assert image.width < 1_200
    assert ImageColor.getrgb(files.COLOURS["overwrites a success"]) in {c for _, c in cells.getcolors(10_000)}
