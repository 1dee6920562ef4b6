"""Parts as Block Kit. Text goes into rich_text and plain_text, where Slack reads no markup."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import slackblocks as kit

from bot.model.request import Request
from bot.wording.parts import (
    Button,
    Buttons,
    Code,
    InAirflow,
    Line,
    Mention,
    Name,
    Part,
    Small,
    Strong,
    Text,
    Title,
    as_text,
    clip,
)

Json = dict[str, Any]
KeepOffers = Callable[[list[Request]], list[str]]

MESSAGE_BLOCKS, MESSAGE_CHARACTERS = 45, 8_000


def message(parts: Sequence[Part], keep_offers: KeepOffers) -> Json:
    """The arguments of any call that posts or edits. `text` is what a notification shows."""
    first = parts[0]
    if isinstance(first, Text) and first.line and isinstance(first.line[0], Mention):
        text = f"<@{first.line[0].text}>{_escaped(as_text([Text(first.line[1:])]))}"
    else:
        text = _escaped(as_text([first])) or "rerun-bot"
    return {"text": text, "blocks": blocks(parts, keep_offers), "parse": "none", "link_names": False}


def modal(title: str, parts: Sequence[Part], keep_offers: KeepOffers) -> Json:
    return {
        "type": "modal",
        "title": _plain(title),
        "close": _plain("Close"),
        "blocks": blocks(parts, keep_offers),
    }


def in_messages(parts: Sequence[Part]) -> Iterator[list[Part]]:
    """As many messages as it takes. Buttons stay under their text."""
    held: list[Part] = []
    for part in parts:
        is_full = len(held) >= MESSAGE_BLOCKS or len(as_text([*held, part])) > MESSAGE_CHARACTERS
        if held and is_full and not isinstance(part, Buttons):
            yield held
            held = []
        held.append(part)
    yield held


def blocks(parts: Sequence[Part], keep_offers: KeepOffers) -> list[Json]:
    buttons = [button for part in parts if isinstance(part, Buttons) for button in part.buttons]
    requests = [button.about for button in buttons if isinstance(button.about, Request)]
    offer_ids = iter(keep_offers(requests))
    built = kit.MessageResponse(blocks=[_block(part, offer_ids) for part in parts]).json()
    return list(json.loads(built, object_hook=_without_emoji)["blocks"])


def _without_emoji(node: Json) -> Json:
    """Slack would draw the `:100:` in a run's id as a picture, and slackblocks cannot say no to that."""
    return node | {"emoji": False} if node.get("type") == "plain_text" else node


def _block(part: Part, offer_ids: Iterator[str]) -> kit.blocks.Block:
    match part:
        case Title():
            return kit.HeaderBlock(clip(part.text, 150))
        case Small():
            elements: list[Any] = [kit.Text(clip(part.text, 3_000), kit.TextType.PLAINTEXT)]
            if part.then:
                clock = f"<!date^{int(part.then.timestamp())}^{{time}}|{part.then:%H:%M} UTC>"
                elements.append(kit.Text(clock, verbatim=True))
            return kit.ContextBlock(elements)
        case Code():
            return kit.RichTextBlock(kit.RichTextCodeBlock(kit.RichText(clip(part.text, MESSAGE_CHARACTERS))))
        case Text():
            objects: list[kit.RichTextObject] = [_section(part.line)] if part.line else []
            if part.bullets:
                objects.append(kit.RichTextList("bullet", [_section(each) for each in part.bullets]))
            return kit.RichTextBlock(objects)
        case Buttons():
            actions = [each.action for each in part.buttons]
            elements = [
                _button(b, actions[:n].count(b.action), offer_ids) for n, b in enumerate(part.buttons)
            ]
            return kit.ActionsBlock(elements[:25])


def _button(button: Button, earlier: int, offer_ids: Iterator[str]) -> kit.Button:
    return kit.Button(
        clip(button.label, 75),
        action_id=f"{button.action}:{earlier}" if earlier else button.action.value,  # unique in its block
        value=button.about if isinstance(button.about, str) else next(offer_ids),
        style=button.style,
    )


def _section(line: Line) -> kit.RichTextSection:
    elements: list[kit.RichTextElement] = []
    for piece in line[:-1] if line[-1] == " " else line:
        match piece:
            case Mention(text):
                elements.append(
                    kit.RichTextUserGroup(text) if text.startswith("S") else kit.RichTextUser(text)
                )
            case InAirflow(address):
                elements.append(kit.RichTextLink(address, "Open in Airflow"))
            case Strong(text):
                elements.append(kit.RichText(text, bold=True))
            case Name(text):
                elements.append(kit.RichText(text, code=True))
            case str() if piece:
                elements.append(kit.RichText(clip(piece, MESSAGE_CHARACTERS)))
    return kit.RichTextSection(elements)


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text}


def _escaped(text: str) -> str:
    return html.escape(clip(text, 300), quote=False)
