"""The local Slack's settings and faults, as an administrator or a bad day would change them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bot.sandbox.slack.delivery import Delivery
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.faults import Fault
from bot.sandbox.slack.server import Server
from bot.sandbox.slack.workspace import TEAM, Channel, Person, name_for


class Controls(Server):
    def deliver_to(self, *request_urls: str) -> None:
        """Send signed HTTP requests to these URLs in turn. With none, use Socket Mode."""
        self._courier.request_urls = request_urls

    def add_person(
        self,
        user: str,
        *,
        guest: bool = False,
        bot: bool = False,
        team: str = TEAM,
        groups: Iterable[str] = (),
    ) -> None:
        self._do(
            lambda: self._workspace.people.update({user: Person(user, name_for(user), guest, bot, team)})
        )
        for group in groups:
            self.set_group(group, [*self._workspace.groups.get(group, []), user])

    def add_channel(
        self, channel: str, *, private: bool = False, shared: bool = False, has_bot: bool = True
    ) -> None:
        added = Channel(channel, name_for(channel), private, shared, has_bot)
        self._do(lambda: self._workspace.channels.update({channel: added}))

    def set_group(self, group: str, members: Iterable[str]) -> None:
        self._do(lambda: self._workspace.groups.update({group: list(members)}))

    def remove_scope(self, scope: str) -> None:
        self._workspace.scopes.remove(scope)

    def skip(self, seconds: float) -> None:
        """Age every response_url, trigger id and rate limit."""
        self._workspace.skipped += seconds

    @property
    def retry_delays(self) -> tuple[float, ...]:
        """Seconds before each new attempt at an event that was not acknowledged."""
        return self._courier.retry_delays

    @retry_delays.setter
    def retry_delays(self, delays: tuple[float, ...]) -> None:
        self._courier.retry_delays = delays

    def set_outage(self, down: bool) -> None:
        """While down, the Web API and every response_url answer 503."""
        self._api.down = down

    @contextmanager
    def outage(self) -> Iterator[None]:
        self.set_outage(True)
        try:
            yield
        finally:
            self.set_outage(False)

    def fail(
        self,
        method: str,
        error: str = "internal_error",
        *,
        nth: int = 1,
        times: int | None = 1,
        status: int = 200,
    ) -> None:
        """Answer the nth call from now with an error, `times` times in a row (None: for ever)."""
        self._api.faults.append(Fault(method, Rejected(error, status=status), nth, times))

    def rate_limit(self, method: str, *, retry_after: int = 1, nth: int = 1, times: int | None = 1) -> None:
        limited = Rejected("ratelimited", status=429, retry_after=retry_after)
        self._api.faults.append(Fault(method, limited, nth, times))

    def lose_reply(self, method: str, *, nth: int = 1, times: int | None = 1) -> None:
        """Let the call take effect, then cut the connection."""
        self._api.faults.append(Fault(method, None, nth, times))

    def clear_faults(self) -> None:
        self._api.faults = []
        self.set_outage(False)

    def enforce_rate_limits(self) -> None:
        self._api.limits.enforced = True

    def drop_sockets(self) -> None:
        self._do(self._sockets.drop)

    def refresh_sockets(self) -> None:
        self._await(self._sockets.refresh())

    def redeliver(self, delivery: Delivery) -> Delivery:
        return self._await(self._courier.redeliver(delivery))
