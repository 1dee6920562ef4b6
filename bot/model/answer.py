"""The private answer to a question, free of any markup, so that Slack and the terminal can both show it."""

from dataclasses import dataclass
from typing import Literal

from bot.model.request import Offer


@dataclass(frozen=True)
class Passage:
    text: str
    # A headed one has a title as its first line, and a link leads to Airflow's UI.
    style: Literal["title", "headed", "plain", "code", "small", "link"] = "plain"
    offers: tuple[Offer, ...] = ()  # buttons under it


Answer = tuple[Passage, ...]
