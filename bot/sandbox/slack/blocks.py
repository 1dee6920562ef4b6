"""Block Kit's shapes and limits, for the blocks that the bot uses. Any other block is rejected."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from bot.sandbox.slack.errors import Rejected

Json = dict[str, Any]

# Slack does not document this limit. The shortest message reported as too long had 11,341 characters.
MESSAGE_CHARACTERS = 11_000

Id = Annotated[str, Field(min_length=1, max_length=255)]
Filled = Annotated[str, Field(min_length=1)]
Url = Annotated[str, Field(pattern=r"^[a-z][a-z0-9+.-]*:\S+$", max_length=3000)]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Plain(Shape):
    type: Literal["plain_text"]
    text: Filled
    emoji: bool = True


class Mrkdwn(Shape):
    type: Literal["mrkdwn"]
    text: Filled
    verbatim: bool = False


Text = Annotated[Plain | Mrkdwn, Field(discriminator="type")]


def up_to(limit: int) -> AfterValidator:
    def check(text: Plain | Mrkdwn) -> Plain | Mrkdwn:
        if len(text.text) > limit:
            raise ValueError(f"{len(text.text)} characters, and the limit is {limit}")
        return text

    return AfterValidator(check)


def require_unique(name: str, ids: Iterable[str]) -> None:
    if repeated := [each for each, count in Counter(ids).items() if each and count > 1]:
        raise ValueError(f"{name} {repeated[0]!r} is used twice")


class Confirm(Shape):
    title: Annotated[Plain, up_to(100)]
    text: Annotated[Text, up_to(300)]
    confirm: Annotated[Plain, up_to(30)]
    deny: Annotated[Plain, up_to(30)]
    style: Literal["primary", "danger"] = "primary"


class Button(Shape):
    type: Literal["button"]
    text: Annotated[Plain, up_to(75)]
    action_id: Id = ""
    value: Annotated[Filled, Field(max_length=2000)] = ""
    url: Url = ""
    style: Literal["primary", "danger"] = "primary"
    confirm: Confirm | None = None
    accessibility_label: Annotated[Filled, Field(max_length=75)] = ""


class Styled(Shape):
    style: dict[Literal["bold", "italic", "strike", "code"], bool] = {}


class Words(Styled):
    type: Literal["text"]
    text: Filled


class User(Styled):
    type: Literal["user"]
    user_id: Annotated[str, Field(pattern=r"^[UW][A-Z0-9]+$")]


class Group(Styled):
    type: Literal["usergroup"]
    usergroup_id: Annotated[str, Field(pattern=r"^S[A-Z0-9]+$")]


class Channel(Styled):
    type: Literal["channel"]
    channel_id: Filled


class Broadcast(Styled):
    type: Literal["broadcast"]
    range: Literal["here", "channel", "everyone"]


class Link(Styled):
    type: Literal["link"]
    url: Url
    text: Filled = ""
    unsafe: bool = False


class Emoji(Shape):
    type: Literal["emoji"]
    name: Annotated[str, Field(pattern=r"^[a-z0-9_+-]+$")]
    unicode: str = ""


class Date(Styled):
    type: Literal["date"]
    timestamp: int
    format: Filled
    fallback: str = ""
    url: Url = ""


Span = Annotated[
    Words | User | Group | Channel | Broadcast | Link | Emoji | Date, Field(discriminator="type")
]


class Paragraph(Shape):
    type: Literal["rich_text_section"]
    elements: Annotated[list[Span], Field(min_length=1)]


class Quote(Shape):
    type: Literal["rich_text_quote"]
    elements: Annotated[list[Span], Field(min_length=1)]
    border: Literal[0, 1] = 0


class Preformatted(Shape):
    type: Literal["rich_text_preformatted"]
    elements: Annotated[list[Annotated[Words | Link, Field(discriminator="type")]], Field(min_length=1)]
    border: Literal[0, 1] = 0


class List(Shape):
    type: Literal["rich_text_list"]
    style: Literal["bullet", "ordered"]
    elements: Annotated[list[Paragraph], Field(min_length=1)]
    indent: Annotated[int, Field(ge=0, le=8)] = 0
    offset: int = 0
    border: Literal[0, 1] = 0


class Block(Shape):
    block_id: Id = ""


class RichText(Block):
    type: Literal["rich_text"]
    elements: Annotated[
        list[Annotated[Paragraph | Quote | Preformatted | List, Field(discriminator="type")]],
        Field(min_length=1),
    ]


class Header(Block):
    type: Literal["header"]
    text: Annotated[Plain, up_to(150)]


class Divider(Block):
    type: Literal["divider"]


class Context(Block):
    type: Literal["context"]
    elements: Annotated[list[Annotated[Text, up_to(3000)]], Field(min_length=1, max_length=10)]


class Section(Block):
    type: Literal["section"]
    text: Annotated[Text, up_to(3000)] | None = None
    fields: Annotated[list[Annotated[Text, up_to(2000)]], Field(min_length=1, max_length=10)] = []
    accessory: Button | None = None
    expand: bool = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("a section needs text or fields")
        return self


class Actions(Block):
    type: Literal["actions"]
    elements: Annotated[list[Button], Field(min_length=1, max_length=25)]

    @model_validator(mode="after")
    def _buttons_differ(self) -> Self:
        require_unique("action_id", (button.action_id for button in self.elements))
        return self


AnyBlock = Annotated[RichText | Header | Divider | Context | Section | Actions, Field(discriminator="type")]


class Surface(Shape):
    blocks: list[AnyBlock]

    @model_validator(mode="after")
    def _blocks_differ(self) -> Self:
        require_unique("block_id", (block.block_id for block in self.blocks))
        return self


class MessageSurface(Surface):
    blocks: Annotated[list[AnyBlock], Field(max_length=50)]


class Modal(Surface):
    type: Literal["modal"]
    title: Annotated[Plain, up_to(24)]
    blocks: Annotated[list[AnyBlock], Field(max_length=100)]
    close: Annotated[Plain, up_to(24)] | None = None
    private_metadata: Annotated[str, Field(max_length=3000)] = ""
    callback_id: Id = ""
    external_id: Id = ""
    clear_on_close: bool = False
    notify_on_close: bool = False


def validate(blocks: object) -> None:
    """Raise Rejected if Slack would refuse a message made of these blocks."""
    _check(MessageSurface, {"blocks": blocks}, "invalid_blocks")
    size = sum(len(node["text"]) for node in nodes(blocks) if isinstance(node.get("text"), str))
    if size > MESSAGE_CHARACTERS:
        raise Rejected("msg_blocks_too_long", f"{size} characters, and the limit is {MESSAGE_CHARACTERS}")


def validate_view(view: object) -> None:
    """Raise Rejected if Slack would refuse this modal."""
    _check(Modal, view, "invalid_arguments")


def nodes(value: object) -> Iterator[Json]:
    """Every object inside a JSON value, in reading order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from nodes(each)


def _check(shape: type[Shape], value: object, error: str) -> None:
    try:
        shape.model_validate(value)
    except ValidationError as invalid:
        faults = (f"{'/'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in invalid.errors()[:3])
        raise Rejected(error, "; ".join(faults)) from None
    if empty := [key for node in nodes(value) for key, item in node.items() if item is None]:
        raise Rejected(error, f"{empty[0]} is null")
