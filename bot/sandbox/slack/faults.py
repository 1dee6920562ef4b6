"""Slack's bad days, on demand: errors, lost replies and rate limits."""

import math
from collections import defaultdict
from dataclasses import dataclass

from bot.sandbox.slack.errors import Rejected

# Slack allows "about one message a second" in a channel, and tolerates short bursts of unstated size.
CHANNEL_BURST = 5


@dataclass
class Fault:
    """Strikes the nth call of a method from now on, `times` times in a row (None: for ever)."""

    method: str
    answer: Rejected | None  # None: the call takes effect and its reply is lost
    nth: int
    times: int | None
    seen: int = 0

    def strikes(self, method: str) -> bool:
        if method != self.method:
            return False
        self.seen += 1
        return self.nth <= self.seen < self.nth + (math.inf if self.times is None else self.times)


class RateLimits:
    def __init__(self) -> None:
        self.enforced = False
        self._admitted: defaultdict[str, list[float]] = defaultdict(list)

    def admit(self, method: str, per_minute: int, channel: str, now: float) -> None:
        if not self.enforced:
            return
        windows = {method: (per_minute, 60)}
        if method == "chat.postMessage":
            windows[f"{method} in {channel}"] = (CHANNEL_BURST, CHANNEL_BURST)
        for key, (allowance, seconds) in windows.items():
            recent = self._admitted[key] = [at for at in self._admitted[key] if now - at < seconds]
            if len(recent) >= allowance:
                wait = math.ceil(recent[0] + seconds - now)
                raise Rejected("ratelimited", key, status=429, retry_after=wait)
        for key in windows:
            self._admitted[key].append(now)
