"""The workspace: its people, channels and messages. Only the server's own thread changes it."""

import itertools
import secrets
import threading
import time
from dataclasses import dataclass

from bot.sandbox.slack.blocks import Json, nodes
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.messages import BOT_USER, File, Message, Version
from bot.slack.manifest import SCOPES

TEAM = "THOME"
APP = "AAPP"
BOT = "BBOT"


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    guest: bool = False
    bot: bool = False
    team: str = TEAM


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    private: bool = False
    shared: bool = False
    has_bot: bool = True


@dataclass(frozen=True)
class Rejection:
    method: str
    error: str
    detail: str


@dataclass(frozen=True)
class Ping:
    target: str
    message: Message


@dataclass
class Grant:
    """A response_url or a trigger id: a short-lived right to answer one person."""

    user: str
    channel: str
    issued: float
    clicked: Message | None
    uses: int = 0


PEOPLE = (
    Person("UREQUESTER", "requester"),
    Person("UAPPROVER", "approver"),
    Person("UAPPROVER2", "approver2"),
    Person("UBYSTANDER", "bystander"),
    Person("UGUEST", "guest", guest=True),
    Person("UOUTSIDER", "outsider", team="TOUTSIDE"),
    Person("UOTHERBOT", "alerts", bot=True),
    Person(BOT_USER, "rerun-bot", bot=True),
)
CHANNELS = (
    Channel("CINCIDENTS", "incidents"),
    Channel("CGENERAL", "general", has_bot=False),
    Channel("CPRIVATE", "private", private=True, has_bot=False),
    Channel("CSHARED", "shared", shared=True),
)


def name_for(identifier: str) -> str:
    return identifier[1:].lower()


class Workspace:
    def __init__(self, url: str, command: str) -> None:
        self.url = url
        self.command = command
        self.bot_token = f"xoxb-local-{secrets.token_hex(8)}"
        self.app_token = f"xapp-local-{secrets.token_hex(8)}"
        self.signing_secret = secrets.token_hex(16)
        self.scopes = list(SCOPES)
        self.people = {person.id: person for person in PEOPLE}
        self.channels = {channel.id: channel for channel in CHANNELS}
        self.groups = {
            "SONCALL": ["UREQUESTER", "UAPPROVER", "UAPPROVER2"],
            "SAPPROVERS": ["UAPPROVER", "UAPPROVER2"],
        }
        self.messages: list[Message] = []
        self.files: dict[str, File] = {}
        self.pings: list[Ping] = []
        self.rejections: list[Rejection] = []
        self.triggers: dict[str, Grant] = {}
        self.response_urls: dict[str, Grant] = {}
        self.skipped = 0.0
        self.sequence = 0
        self.changed = threading.Condition()
        self._serials = itertools.count(1)

    @property
    def names(self) -> dict[str, str]:
        return (
            {person.id: person.name for person in list(self.people.values())}
            | {channel.id: channel.name for channel in list(self.channels.values())}
            | {group: name_for(group) for group in list(self.groups)}
        )

    def now(self) -> float:
        """The clock by which things expire."""
        return time.monotonic() + self.skipped

    def new_ts(self) -> str:
        return f"{int(time.time())}.{next(self._serials):06d}"

    def announce(self) -> None:
        """Wake whoever waits for something to happen."""
        with self.changed:
            self.sequence += 1
            self.changed.notify_all()

    def post(
        self,
        channel: str,
        user: str,
        fields: Json,
        *,
        thread_ts: str | None = None,
        only_for: str | None = None,
        files: tuple[File, ...] = (),
    ) -> Message:
        # A reply to a reply joins the same thread, and a reply to nothing lands in the channel.
        parent = self.find(channel, thread_ts)
        root = (parent.thread_ts or parent.ts) if parent else None
        message = Message(self.new_ts(), channel, user, [self._version(fields)], root, only_for, files)
        if user == BOT_USER and not only_for:
            self.pings += [Ping(target, message) for target in sorted(message.mentions)]
        self.messages.append(message)
        self.announce()
        return message

    def edit(self, message: Message, fields: Json) -> None:
        message.versions.append(self._version(fields))
        self.announce()

    def delete(self, message: Message) -> None:
        message.deleted = True
        self.announce()

    def existing(self) -> list[Message]:
        return [message for message in self.messages if not message.deleted]

    def public(self, channel: str) -> list[Message]:
        return [each for each in self.existing() if each.channel == channel and not each.only_for]

    def find(self, channel: str, ts: str | None) -> Message | None:
        return next((message for message in self.public(channel) if message.ts == ts), None)

    def modal(self, user: str) -> Message | None:
        return next((each for each in self.existing() if each.is_modal and each.only_for == user), None)

    def visible_channel(self, channel_id: str) -> Channel:
        channel = self.channels.get(channel_id)
        if channel is None or (channel.private and not channel.has_bot):
            raise Rejected("channel_not_found", channel_id)
        return channel

    def joined_channel(self, channel_id: str) -> Channel:
        channel = self.visible_channel(channel_id)
        if not channel.has_bot:
            raise Rejected("not_in_channel", channel_id)
        return channel

    def grant(self, kind: dict[str, Grant], user: str, channel: str, clicked: Message | None = None) -> str:
        key = secrets.token_hex(12)
        kind[key] = Grant(user, channel, self.now(), clicked)
        return key

    def message_json(self, message: Message, version: int = -1) -> Json:
        """A message as Slack sends it to an app."""
        fields = message.versions[version].fields
        wire: Json = {"type": "message", "ts": message.ts, "user": message.user, "text": ""}
        wire |= {key: fields[key] for key in ("text", "blocks", "attachments", "metadata") if key in fields}
        if message.user == BOT_USER:
            wire |= {"bot_id": BOT, "app_id": APP}
        elif self.people[message.user].bot:
            wire["bot_id"] = "B" + message.user[1:]
        if message.files:
            wire["files"] = [
                {"id": file.id, "name": file.name, "title": file.title} for file in message.files
            ]
        if message.thread_ts:
            wire["thread_ts"] = message.thread_ts
        elif replies := sum(each.thread_ts == message.ts for each in self.public(message.channel)):
            wire |= {"thread_ts": message.ts, "reply_count": replies}
        return wire

    def view_json(self, modal: Message, version: int = -1) -> Json:
        shown = modal.versions[version]
        defaults = {"private_metadata": "", "callback_id": "", "state": {"values": {}}}
        identity = {"id": modal.view_id, "hash": str(shown.sequence), "team_id": TEAM, "app_id": APP}
        return defaults | shown.fields | identity

    def _version(self, fields: Json) -> Version:
        # Slack invents the ids that an app leaves out.
        for block in fields.get("blocks", []):
            block.setdefault("block_id", secrets.token_hex(3))
            for node in nodes(block):
                if node.get("type") == "button":
                    node.setdefault("action_id", secrets.token_hex(3))
        return Version(fields, self.names, self.sequence + 1)
