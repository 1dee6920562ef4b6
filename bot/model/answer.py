"""The private answer to a question, free of any markup, so that Slack and the terminal can both show it."""

from dataclasses import dataclass
from typing import Literal

from bot.model.request import Offer


@dataclass(frozen=True)
class Passage:
    text: str
    style: Literal["title", "plain", "code", "small", "link"] = "plain"  # a link leads to Airflow's UI
    offers: tuple[Offer, ...] = ()  # buttons under it


Answer = tuple[Passage, ...]
