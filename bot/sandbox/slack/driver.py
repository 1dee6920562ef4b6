"""The local Slack as Python sees it: act as a person, then wait for what the bot says. Thread-safe."""

import copy
import time
from collections.abc import Callable
from typing import TypeVar

from bot.sandbox.slack.blocks import Json, validate
from bot.sandbox.slack.controls import Controls
from bot.sandbox.slack.delivery import Delivery, Signature
from bot.sandbox.slack.markup import link_urls
from bot.sandbox.slack.messages import BOT_USER, File, Message
from bot.sandbox.slack.web_api import Call
from bot.sandbox.slack.workspace import Ping, Rejection

REQUESTER = "UREQUESTER"
INCIDENTS = "CINCIDENTS"
RECHECK_SECONDS = 0.2

T = TypeVar("T")


class LocalSlack(Controls):
    """A context manager. Each action returns once the app has acknowledged it, or has failed to."""

    def command(
        self, text: str, user: str = REQUESTER, channel: str = INCIDENTS, *, signature: Signature = "right"
    ) -> Delivery:
        """Send a slash command. Its name may be left out."""
        if text.split()[:1] == [self._workspace.command]:
            text = text.lstrip().removeprefix(self._workspace.command).lstrip()
        return self._await(self._actions.command(text, user, channel, signature))

    def mention(
        self, text: str, user: str = REQUESTER, channel: str = INCIDENTS, *, thread: Message | None = None
    ) -> Delivery:
        typed = f"@{self._workspace.people[BOT_USER].name} {text}".rstrip()
        return self._await(self._actions.say(typed, user, *_place(channel, thread)))

    def click(
        self, message: Message, button: str, user: str = REQUESTER, *, version: int = -1, index: int = 0
    ) -> Delivery:
        """Press a button by its action_id or label, as the message stands or as it stood in `version`."""
        version = range(len(message.versions))[version]
        shown = message.versions[version]
        matches = [each for each in shown.buttons if button in (each.action_id, each.label)]
        if len(matches) <= index:
            raise LookupError(f"There is no button {button!r} in:\n{shown.text}")
        return self._await(self._actions.click(message, matches[index], user, version))

    def shortcut(self, message: Message, user: str = REQUESTER) -> Delivery:
        return self._await(self._actions.shortcut(message, user))

    def post(
        self,
        text: str = "",
        user: str = "UOTHERBOT",
        channel: str = INCIDENTS,
        *,
        blocks: list[Json] | None = None,
        attachments: list[Json] | None = None,
        thread: Message | None = None,
    ) -> Message:
        """Post as another app would, such as an alert. The text is in Slack's own markup."""
        for holder in [{"blocks": blocks}, *(attachments or [])]:
            validate(holder.get("blocks") or [])
        given = {"text": link_urls(text), "blocks": blocks, "attachments": attachments}
        fields = copy.deepcopy({key: value for key, value in given.items() if value})
        channel, thread_ts = _place(channel, thread)
        return self._do(lambda: self._workspace.post(channel, user, fields, thread_ts=thread_ts))

    def delete(self, message: Message) -> None:
        self._do(lambda: self._workspace.delete(message))

    def wait_for(
        self,
        wanted: str | Callable[[Message], object],
        timeout: float = 30,
        *,
        user: str | None = None,
        thread: Message | None = None,
        after: Delivery | None = None,
    ) -> Message:
        """The bot's newest message that holds this text or passes this test.

        `user` keeps to what only that person sees, `thread` to the replies under a message, and `after`
        to what was posted or edited since an action began.
        """

        def matches(message: Message) -> object:
            return (
                message.user == BOT_USER
                and user in (None, message.only_for)
                and (thread is None or message.thread_ts == (thread.thread_ts or thread.ts))
                and (after is None or message.latest.sequence > after.sequence)
                and (wanted in message.text if isinstance(wanted, str) else wanted(message))
            )

        def newest() -> Message | None:
            return next(filter(matches, reversed(self._workspace.existing())), None)

        return self.wait_until(newest, timeout, repr(wanted) if isinstance(wanted, str) else "a message")

    def wait_until(self, check: Callable[[], T | None], timeout: float = 30, what: str = "a condition") -> T:
        deadline, workspace = time.monotonic() + timeout, self._workspace
        while True:
            checked = workspace.sequence
            if result := check():
                return result
            if time.monotonic() >= deadline:
                raise AssertionError(f"Waited {timeout} s for {what}. Slack has:\n{self.transcript()}")
            with workspace.changed:
                if workspace.sequence == checked:
                    workspace.changed.wait(RECHECK_SECONDS)

    def wait_connected(self, n: int = 1, timeout: float = 30) -> None:
        self.wait_until(lambda: self.connections >= n, timeout, f"{n} Socket Mode connection(s)")

    def messages(self, channel: str | None = None) -> list[Message]:
        """Public messages outside threads, oldest first."""
        existing = self._workspace.existing()
        return [m for m in existing if not (m.only_for or m.thread_ts) and channel in (None, m.channel)]

    def replies(self, parent: Message) -> list[Message]:
        return [each for each in self._workspace.public(parent.channel) if each.thread_ts == parent.ts]

    def ephemerals(self, user: str | None = None) -> list[Message]:
        existing = self._workspace.existing()
        return [m for m in existing if m.only_for and not m.is_modal and user in (None, m.only_for)]

    def modal(self, user: str = REQUESTER) -> Message | None:
        return self._workspace.modal(user)

    def transcript(self) -> str:
        failed = [delivery for delivery in self.deliveries if delivery.error]
        return "\n".join(map(repr, [*self._workspace.existing(), *self.rejections, *failed])) or "nothing"

    def count(self, method: str) -> int:
        return sum(call.method == method for call in self.calls)

    @property
    def connections(self) -> int:
        return len(self._sockets.serving)

    @property
    def files(self) -> list[File]:
        return [file for message in self._workspace.existing() for file in message.files]

    @property
    def pings(self) -> list[Ping]:
        return list(self._workspace.pings)

    @property
    def rejections(self) -> list[Rejection]:
        return list(self._workspace.rejections)

    @property
    def calls(self) -> list[Call]:
        return list(self._api.calls)

    @property
    def deliveries(self) -> list[Delivery]:
        return list(self._courier.deliveries)


def _place(channel: str, thread: Message | None) -> tuple[str, str | None]:
    return (thread.channel, thread.thread_ts or thread.ts) if thread else (channel, None)
