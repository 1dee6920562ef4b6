"""A strict local Slack: it speaks the real protocols to the unmodified bot, and serves a chat page."""

from bot.sandbox.slack.blocks import validate, validate_view
from bot.sandbox.slack.delivery import Delivery
from bot.sandbox.slack.driver import LocalSlack
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.messages import Message
from bot.sandbox.slack.page import AirflowLink, Story
from bot.sandbox.slack.reading import mentions, render

__all__ = [
    "AirflowLink",
    "Delivery",
    "LocalSlack",
    "Message",
    "Rejected",
    "Story",
    "mentions",
    "render",
    "validate",
    "validate_view",
]
