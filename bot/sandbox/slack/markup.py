"""Slack's mrkdwn: what typed text becomes on the wire, and what wire text becomes on screen."""

import html
import re
from collections.abc import Iterator, Mapping

from bot.sandbox.slack.blocks import Json

STYLES = {"*": "bold", "_": "italic", "~": "strike", "`": "code", "```": "code"}
BROADCASTS = ("here", "channel", "everyone")

LINKABLE = (
    r"https?://[^\s<>|]*[^\s<>|.,)]"
    r"|(?<![\w./@-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|ai|app|dev|id|jp|run|report)(?![\w-]|\.\w)"
)
MARKUP = re.compile(
    r"<(?P<control>[^<>\s][^<>]*)>"
    r"|(?P<fence>```|`)(?P<code>[^`]+)(?P=fence)"
    r"|(?<![\w*~])(?P<mark>[*_~])(?P<styled>\S(?:[^\n]*?\S)??)(?P=mark)(?!\w)"
    r"|(?<![\w:]):(?P<emoji>[a-z+][a-z0-9_+-]*|100|1234):"
    r"|(?<!\w)@(?P<handle>[\w-]+)"
    rf"|(?P<link>{LINKABLE})"
)
TYPED = re.compile(rf"(?P<link>{LINKABLE})|(?<!\w)@(?P<handle>[\w-]+)")


def to_wire(typed: str, names: Mapping[str, str]) -> str:
    """Typed text as an app receives it: entities escaped, links and known names in angle brackets."""

    def wrap(match: re.Match[str]) -> str:
        if link := match["link"]:
            return f"<{link}>" if "://" in link else f"<http://{link}|{link}>"
        control = _control_for(match["handle"], names)
        return f"<{control}>" if control else match[0]

    return TYPED.sub(wrap, html.escape(typed, quote=False))


def link_urls(wire: str) -> str:
    """An app's text as Slack stores it, with bare URLs in angle brackets."""
    return re.sub(r"(<[^<>]*>)|(https?://[^\s<>]+)", lambda match: match[1] or f"<{match[2]}>", wire)


def spans(text: Json, names: Mapping[str, str]) -> list[Json]:
    """A text object as the rich text elements that Slack would draw for it."""
    if text["type"] == "plain_text":
        return [{"type": "text", "text": text["text"]}]
    return list(_parse(text["text"], names, verbatim=text.get("verbatim", False), style={}))


def _parse(wire: str, names: Mapping[str, str], *, verbatim: bool, style: Json) -> Iterator[Json]:
    position = 0
    for match in MARKUP.finditer(wire):
        yield _words(wire[position : match.start()], style)
        position = match.end()
        if (marker := match["fence"] or match["mark"]) and "code" not in style:
            inner, styled = match["code"] or match["styled"], style | {STYLES[marker]: True}
            yield from _parse(inner, names, verbatim=verbatim, style=styled)
        elif match["control"]:
            yield _control(match["control"]) | {"style": style}
        elif match["emoji"] and "code" not in style:
            yield {"type": "emoji", "name": match["emoji"]}
        elif match["link"] and not verbatim:
            yield _control(to_wire(_decode(match["link"]), names)[1:-1])
        elif match["handle"] and not verbatim and (control := _control_for(match["handle"], names)):
            yield _control(control)
        else:
            yield _words(match[0], style)
    yield _words(wire[position:], style)


def _control_for(handle: str, names: Mapping[str, str]) -> str | None:
    if handle in BROADCASTS:
        return f"!{handle}"
    for target, name in names.items():
        if name == handle and target[0] in "UWS":
            return f"!subteam^{target}" if target[0] == "S" else f"@{target}"
    return None


def _control(content: str) -> Json:
    target, _, label = _decode(content).partition("|")
    if target.startswith("@"):
        return {"type": "user", "user_id": target[1:]}
    if target.startswith("#"):
        return {"type": "channel", "channel_id": target[1:]}
    if not target.startswith("!"):
        return {"type": "link", "url": target, "text": label}
    match target[1:].split("^"):
        case [audience] if audience in BROADCASTS:
            return {"type": "broadcast", "range": audience}
        case ["subteam", group]:
            return {"type": "usergroup", "usergroup_id": group}
        case ["date", seconds, pattern, *_] if seconds.isdecimal():
            return {"type": "date", "timestamp": int(seconds), "format": pattern, "fallback": label}
    return {"type": "text", "text": label or f"<{target[1:]}>"}


def _words(wire: str, style: Json) -> Json:
    return {"type": "text", "text": _decode(wire), "style": style}


def _decode(wire: str) -> str:
    # Slack knows only these three entities, so html.unescape would decode too much.
    return wire.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
