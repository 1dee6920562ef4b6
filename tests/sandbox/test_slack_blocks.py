import json

import pytest
import slackblocks as kit

from bot.sandbox.slack import Rejected, mentions, render, validate, validate_view


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **more}}


def button(**more):
    return {"type": "button", "text": plain("Go"), **more}


def actions(*buttons):
    return {"type": "actions", "elements": list(buttons)}


def rich(*elements, kind="rich_text_section"):
    return {"type": "rich_text", "elements": [{"type": kind, "elements": list(elements)}]}


LIMITS = {
    "blocks": (50, lambda n: [{"type": "divider"}] * n),
    "section": (3000, lambda n: [section("x" * n)]),
    "header": (150, lambda n: [{"type": "header", "text": plain("x" * n)}]),
    "fields": (10, lambda n: [{"type": "section", "fields": [plain("x")] * n}]),
    "field": (2000, lambda n: [{"type": "section", "fields": [plain("x" * n)]}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain("x")] * n}]),
    "buttons": (25, lambda n: [actions(*[button()] * n)]),
    "label": (75, lambda n: [actions(button(text=plain("x" * n)))]),
    "value": (2000, lambda n: [actions(button(value="x" * n))]),
    "action_id": (255, lambda n: [actions(button(action_id="x" * n))]),
    "whole message": (11_000, lambda n: [rich({"type": "text", "text": "x" * n})]),
}
MALFORMED = {
    "unknown block": [{"type": "marquee"}],
    "misspelt key": [actions(button(stlye="primary"))],
    "unknown style": [actions(button(style="default"))],
    "null": [section("x") | {"accessory": None}],
    "empty text": [section("")],
    "empty rich text": [rich({"type": "text", "text": ""})],
    "empty section": [{"type": "section"}],
    "no buttons": [actions()],
    "mrkdwn header": [section("x") | {"type": "header"}],
    "repeated action_id": [actions(button(action_id="a"), button(action_id="a"))],
    "repeated block_id": [{"type": "divider", "block_id": "a"}] * 2,
    "mention in code": [rich({"type": "user", "user_id": "U1"}, kind="rich_text_preformatted")],
    "group as a user": [rich({"type": "user", "user_id": "SONCALL"})],
}


@pytest.mark.parametrize(("limit", "blocks"), LIMITS.values(), ids=LIMITS)
def test_a_limit_may_be_reached_but_not_passed(limit, blocks):
    validate(blocks(limit))
    with pytest.raises(Rejected, match=str(limit)):
        validate(blocks(limit + 1))


@pytest.mark.parametrize("blocks", MALFORMED.values(), ids=MALFORMED)
def test_malformed_blocks_are_rejected(blocks):
    with pytest.raises(Rejected, match="invalid_blocks"):
        validate(blocks)


@pytest.mark.parametrize("excess", [{"title": plain("x" * 25)}, {"blocks": [{"type": "divider"}] * 101}])
def test_a_modal_has_limits_of_its_own(excess):
    view = {"type": "modal", "title": plain("x" * 24), "blocks": [{"type": "divider"}] * 100}
    validate_view(view)
    with pytest.raises(Rejected):
        validate_view(view | excess)


def test_blocks_from_an_independent_library_are_accepted_and_read_plainly():
    asked = [kit.RichText("Asked by ", bold=True), kit.RichTextUser("U1"), kit.RichText(" for *all*")]
    dialog = kit.ConfirmationDialogue(title="Sure?", text="It runs.", confirm="Yes", deny="No")
    message = kit.Message(
        channel="C1",
        blocks=[
            kit.HeaderBlock("Rerun?"),
            kit.RichTextBlock(
                [
                    kit.RichTextSection(asked),
                    kit.RichTextCodeBlock([kit.RichText("a  failed\nb  failed")]),
                    kit.RichTextQuote([kit.RichTextLink("https://example.com", "why")]),
                    kit.RichTextList("bullet", [kit.RichTextSection([kit.RichTextEmoji("warning")])]),
                ]
            ),
            kit.DividerBlock(),
            kit.SectionBlock("Long", accessory=kit.Button("Full list", action_id="list")),
            kit.ActionsBlock([kit.Button("Approve", action_id="approve", style="primary", confirm=dialog)]),
            kit.ContextBlock([kit.Text("expires <!date^1717200000^{time}|00:00 UTC>")]),
        ],
    )
    blocks = json.loads(message.json())["blocks"]
    validate(blocks)
    assert render(blocks, {"U1": "requester"}).splitlines() == [
        "Rerun?",
        "Asked by @requester for *all*",
        "a  failed",
        "b  failed",
        "> why",
        "• :warning:",
        "---",
        "Long [Full list]",
        "[Approve]",
        "expires 00:00 UTC",
    ]


@pytest.mark.parametrize(
    ("wire", "shown"),
    [
        ("_load_stage_ and a_b_c", "load_stage and a_b_c"),
        ("*bold* `*code*`", "bold *code*"),
        ("&lt;!channel&gt; &amp;lt;", "<!channel> &lt;"),
        ("2024-06-01T00:00:00", "2024-06-01T00:00:00"),
        ("<https://example.com|a link> <@U1>", "a link @U1"),
    ],
)
def test_mrkdwn_loses_its_markers_as_in_slack(wire, shown):
    assert render([section(wire)]) == shown


@pytest.mark.parametrize(
    ("block", "targets"),
    [
        (section("@here"), {"here"}),
        (section("@here", verbatim=True), set()),
        (section("&lt;!here&gt; me@here.example"), set()),
        (section("*<!channel>* <@U1> <!subteam^S1|@x>", verbatim=True), {"channel", "U1", "S1"}),
        ({"type": "header", "text": plain("<!here> @here")}, set()),
        (rich({"type": "text", "text": "<!here> @here"}), set()),
        (
            rich({"type": "broadcast", "range": "everyone"}, {"type": "user", "user_id": "U1"}),
            {"everyone", "U1"},
        ),
    ],
)
def test_only_live_mentions_count(block, targets):
    assert mentions([block]) == targets
