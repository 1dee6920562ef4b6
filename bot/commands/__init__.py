"""Text to Request and back. Pure: no clock, no network."""

from bot.commands.canonical import echo
from bot.commands.help import help_text
from bot.commands.links import request_in
from bot.commands.parser import parse

__all__ = ["echo", "help_text", "parse", "request_in"]
