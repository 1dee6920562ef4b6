"""Blocks as a person reads them: their text, their buttons and whom they mention."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.sandbox.slack.blocks import Json, nodes
from bot.sandbox.slack.markup import spans

MENTION_KEYS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}


@dataclass(frozen=True)
class Button:
    label: str
    action_id: str
    block_id: str
    value: str | None
    url: str | None
    style: str | None


def buttons(blocks: list[Json]) -> list[Button]:
    return [
        Button(
            node["text"]["text"],
            node.get("action_id", ""),
            block.get("block_id", ""),
            node.get("value"),
            node.get("url"),
            node.get("style"),
        )
        for block in blocks
        for node in nodes(block)
        if node.get("type") == "button"
    ]


def section(text: str, *, verbatim: bool = True) -> Json:
    """Top-level text as a block. Slack makes mentions of its bare names only on request."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": verbatim}}


def parsed(value: Any, names: Mapping[str, str]) -> Any:
    """The same blocks with each text object as a rich text section, so that mrkdwn is parsed once."""
    if isinstance(value, list):
        return [parsed(each, names) for each in value]
    if not isinstance(value, dict):
        return value
    if value.get("type") in ("plain_text", "mrkdwn"):
        return {"type": "rich_text_section", "elements": spans(value, names)}
    return {key: parsed(each, names) for key, each in value.items()}


def mentions(blocks: list[Json], text: str = "", names: Mapping[str, str] | None = None) -> set[str]:
    """The people, groups and audiences (here, channel, everyone) that a message would notify."""
    found = nodes(parsed([*blocks, section(text)], names or {}))
    return {node[MENTION_KEYS[node["type"]]] for node in found if node.get("type") in MENTION_KEYS}


def render(blocks: list[Json], names: Mapping[str, str] | None = None) -> str:
    """Blocks as plain text, with buttons as [Label] and mentions as @name."""
    known = names or {}
    return "\n".join(_text(block, known) for block in parsed(blocks, known))


def _text(node: Json, names: Mapping[str, str]) -> str:
    parts = [_text(each, names) for each in node.get("elements", [])]
    match node["type"]:
        case "section":
            texts = [node["text"]] if "text" in node else []
            body = "\n".join(_text(each, names) for each in texts + node.get("fields", []))
            return f"{body} {_text(node['accessory'], names)}" if "accessory" in node else body
        case "header":
            return _text(node["text"], names)
        case "divider":
            return "---"
        case "context" | "actions":
            return " ".join(parts)
        case "button":
            return f"[{_text(node['text'], names)}]"
        case "rich_text":
            return "\n".join(part.removesuffix("\n") for part in parts)
        case "rich_text_quote":
            return textwrap.indent("".join(parts), "> ")
        case "rich_text_list":
            indent, ordered = "  " * node.get("indent", 0), node["style"] == "ordered"
            items = enumerate(parts, start=node.get("offset", 0) + 1)
            return "\n".join(f"{indent}{f'{n}.' if ordered else '•'} {part}" for n, part in items)
        case "rich_text_section" | "rich_text_preformatted":
            return "".join(parts)
        case "user" | "usergroup" | "broadcast":
            target = node[MENTION_KEYS[node["type"]]]
            return f"@{names.get(target, target)}"
        case "channel":
            return f"#{names.get(node['channel_id'], node['channel_id'])}"
        case "link":
            return str(node.get("text") or node["url"])
        case "emoji":
            return f":{node['name']}:"
        case "date":
            return str(node.get("fallback") or node["format"])
    return str(node["text"])
