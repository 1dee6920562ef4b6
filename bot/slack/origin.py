"""Who did something and where, and how to answer them so that nobody else sees it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import structlog

from bot.model.case import Place
from bot.slack import blocks
from bot.slack.api import SlackApi, SlackDown, SlackError
from bot.slack.blocks import Json, KeepOffers
from bot.wording.parts import Part

MOST_MESSAGES = 4  # a response_url takes five
WAITS = (0.5, 2)
LONGEST_WAIT = 10

log = structlog.get_logger()


@dataclass(frozen=True)
class Origin:
    user: str
    place: Place
    id: str = ""  # the same when Slack delivers it again
    response_url: str | None = field(default=None, repr=False)  # works where the bot is not a member

    def tell(self, api: SlackApi, parts: Sequence[Part], keep_offers: KeepOffers) -> None:
        try:
            for some in islice(blocks.in_messages(parts), MOST_MESSAGES):
                self._keep_trying(api, blocks.message(some, keep_offers))
        except SlackError as error:
            log.warning("could not answer privately", person=self.user, cause=str(error))

    def _keep_trying(self, api: SlackApi, content: Json) -> None:
        """A private answer that arrives twice does no harm."""
        for wait in WAITS:
            try:
                return self._send(api, content)
            except SlackDown as down:
                time.sleep(min(down.wait or wait, LONGEST_WAIT))
        return self._send(api, content)

    def _send(self, api: SlackApi, content: Json) -> None:
        if self.place.thread:
            content = content | {"thread_ts": self.place.thread}
        if self.response_url:
            # Without replace_original, the answer to a click would overwrite the card for everyone.
            api.respond(
                self.response_url, content | {"response_type": "ephemeral", "replace_original": False}
            )
        else:
            api.call("chat.postEphemeral", channel=self.place.channel, user=self.user, **content)
