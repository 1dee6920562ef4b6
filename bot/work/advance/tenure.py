"""One unbroken spell in the lead. What the loop remembers is true only within it."""

from bot.store.cases import Cases
from bot.store.leadership import Leadership
from bot.store.steps import Deposed, Steps


class Tenure:
    def __init__(self, cases: Cases, leadership: Leadership) -> None:
        self.token = leadership.token
        self._leadership = leadership
        self._steps = Steps(cases, leadership.token)
        self._term = leadership.term

    def renew(self) -> bool:
        """Whether another process may have led since the last call."""
        earlier, self._term = self._term, self._leadership.term
        return earlier != self._term

    def require(self) -> None:
        """The store's own fence lets a process through that lost the lead and won it back during one read."""
        if not self._leadership.leads or self._leadership.term != self._term:
            raise Deposed

    @property
    def steps(self) -> Steps:
        self.require()
        return self._steps

    def has_seen_the_end_of(self, sender: str | None) -> bool:
        """Another replica may only be frozen, and send its request when it wakes."""
        return sender == self.token or self._leadership.is_alone
