"""Reading an alert for the run that it links to."""

from collections.abc import Iterator

from bot.commands import request_in
from bot.model.case import Place
from bot.model.request import Request
from bot.slack.api import SlackApi
from bot.slack.blocks import Json


def alerted(message: Json) -> Request | None:
    """Alerts put their link in the text, a block, a button or an attachment, so every string is read."""
    return request_in("\n".join(_strings([message.get(key) for key in ("text", "blocks", "attachments")])))


def thread_start(api: SlackApi, place: Place) -> Json:
    """Empty if it is the bot's own card, where a link could only be someone's reason."""
    first: Json = api.call("conversations.replies", channel=place.channel, ts=place.thread, limit=1)[
        "messages"
    ][0]
    return {} if first.get("user") == api.me.user else first


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
