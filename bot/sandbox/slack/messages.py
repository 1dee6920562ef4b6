"""Messages, modals and files, with every version that each has had."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.sandbox.slack import reading
from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.reading import Button

BOT_USER = "UBOT"


@dataclass
class File:
    id: str
    name: str
    title: str
    content: bytes = field(default=b"", repr=False)
    shared: bool = False


@dataclass(frozen=True)
class Version:
    """What a message said at one time. `fields` are Slack's: text, blocks and so on, or a whole view."""

    fields: Json
    names: Mapping[str, str] = field(repr=False)
    sequence: int
    at: float = field(default_factory=time.time)

    @property
    def blocks(self) -> list[Json]:
        return list(self.fields.get("blocks", []))

    @property
    def shown(self) -> list[Json]:
        """All that is drawn, as blocks. Top-level text is drawn only where there are no blocks."""
        title = [{"type": "header", "text": self.fields["title"]}] if "title" in self.fields else []
        text = [reading.section(self.fields["text"])] if self.fields.get("text") else []
        attached = [block for each in self.fields.get("attachments", []) for block in _attachment(each)]
        return title + (self.blocks or text) + attached

    @cached_property
    def text(self) -> str:
        return reading.render(self.shown, self.names)

    @property
    def buttons(self) -> list[Button]:
        return reading.buttons(self.shown)

    @property
    def mentions(self) -> set[str]:
        links_names = self.fields.get("link_names") or self.fields.get("parse") == "full"
        fallback = reading.section(self.fields.get("text", ""), verbatim=not links_names)
        return reading.mentions([*self.shown, fallback], names=self.names)


@dataclass(eq=False, repr=False)
class Message:
    """A public message, an ephemeral one or a modal. It follows edits: `text` is always the latest."""

    ts: str
    channel: str
    user: str
    versions: list[Version]
    thread_ts: str | None = None
    only_for: str | None = None
    files: tuple[File, ...] = ()
    deleted: bool = False

    @property
    def latest(self) -> Version:
        return self.versions[-1]

    @property
    def is_modal(self) -> bool:
        return self.latest.fields.get("type") == "modal"

    @property
    def view_id(self) -> str:
        return "V" + self.ts.replace(".", "")

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.latest.text, *(f"[file: {file.name}]" for file in self.files)]))

    @property
    def blocks(self) -> list[Json]:
        return self.latest.blocks

    @property
    def buttons(self) -> list[Button]:
        return self.latest.buttons

    @property
    def fallback(self) -> str:
        return str(self.latest.fields.get("text", ""))

    @property
    def metadata(self) -> Json | None:
        return self.latest.fields.get("metadata")

    @property
    def mentions(self) -> set[str]:
        return {target for version in self.versions for target in version.mentions}

    @property
    def posted_at(self) -> float:
        return self.versions[0].at

    @property
    def updated_at(self) -> float:
        return self.latest.at

    def __repr__(self) -> str:
        place = "a modal" if self.is_modal else self.channel
        thread = f", thread {self.thread_ts}" if self.thread_ts else ""
        audience = f", only for {self.only_for}" if self.only_for else ""
        return f"--- {self.ts} {self.user} in {place}{thread}{audience}\n{self.text}"


def _attachment(attachment: Json) -> list[Json]:
    title, link = attachment.get("title"), attachment.get("title_link")
    texts = [
        attachment.get("pretext"),
        f"<{link}|{title}>" if link and title else title,
        attachment.get("text"),
        *(f"*{each.get('title')}*\n{each.get('value')}" for each in attachment.get("fields", [])),
    ]
    return [reading.section(text) for text in texts if text] + list(attachment.get("blocks", []))
