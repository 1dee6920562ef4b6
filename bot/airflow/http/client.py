"""Calls to one REST version of one Airflow: logged in, reads retried, writes sent once."""

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any
from urllib.parse import urlencode

import stamina

from bot.airflow.errors import Conflict, NotFound, Unavailable
from bot.airflow.http import endpoints, faults
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.http.logins import Headers, Login
from bot.airflow.http.transport import Consume, NoAnswer, Reply

Json = dict[str, Any]

# Airflow 3's API server hangs for minutes once its 15 database connections are all taken.
READS_AT_ONCE = 6


class Client:
    def __init__(self, login: Login, on_doubt: Callable[[], None]) -> None:
        """`on_doubt` hears of each failure that an upgrade of Airflow could explain."""
        self.name = login.name
        self._login = login
        self._on_doubt = on_doubt
        self._headers: Headers | None = None
        self._logging_in = threading.Lock()
        self._reading = threading.Semaphore(READS_AT_ONCE)

    def call(
        self, endpoint: Endpoint, body: Json | None = None, query: Mapping[str, Any] | None = None
    ) -> Json:
        return self._call(endpoint, query or {}, body, None).json or {}

    def stream(self, endpoint: Endpoint, query: Mapping[str, Any], accept: str, consume: Consume) -> Any:
        """What `consume` makes of the answer's chunks. It starts afresh if the read is retried."""
        return self._call(endpoint, query, None, (accept, consume)).content

    def _call(
        self,
        endpoint: Endpoint,
        query: Mapping[str, Any],
        body: Json | None,
        stream: tuple[str, Consume] | None,
    ) -> Reply:
        accept, consume = stream or ("application/json", b"".join)
        target = f"/api/{self._login.rest}{endpoint.path}{'?' if query else ''}{urlencode(query, doseq=True)}"

        def send(headers: Headers) -> Reply:
            try:
                with nullcontext() if endpoint.writes else self._reading:  # a checked write must not queue
                    return self._login.transport.send(
                        endpoint.method, target, {**headers, "Accept": accept}, body=body, consume=consume
                    )
            except NoAnswer as error:
                raise self._unanswered(error, writes=endpoint.writes) from None

        def once() -> Reply:
            reply = self._logged_in(endpoint, send)
            if reply.ok and (stream or reply.json is not None):
                return reply
            error = faults.failed(self.name, endpoint, reply)
            if not isinstance(error, NotFound | Conflict):
                self._on_doubt()
            raise error

        if endpoint.writes:
            return once()
        # No new attempt starts after 2 s, so a timeout is not waited for twice.
        for attempt in stamina.retry_context(
            on=_may_pass, attempts=3, timeout=2, wait_initial=0.1, wait_max=0.5, wait_jitter=0.1
        ):
            with attempt:
                reply = once()
        return reply

    def _logged_in(self, endpoint: Endpoint, send: Callable[[Headers], Reply]) -> Reply:
        is_public = endpoint is endpoints.VERSION and not self._login.guards_version
        old = self._headers
        headers = {} if is_public else old or self._log_in(old)
        reply = send(headers)
        # A request that was turned away did nothing, so even a write may go again.
        if _turned_away(reply) and (is_public or old) and (new := self._log_in(old)) != headers:
            reply = send(new)
        if not _turned_away(reply):
            return reply
        self._on_doubt()
        if reply.status < 400:
            raise faults.redirected(self.name, reply)
        if reply.status == 401:
            raise self._login.refused("it answered HTTP 401")
        if endpoint in (endpoints.VERSION, endpoints.DAGS):
            raise self._login.refused(f'the login is wrong, or its role lacks "{endpoint.needs}"')
        # A wrong password or token can be a 403 too. If so, this raises.
        self.call(endpoints.DAGS, query={"limit": 1})
        raise faults.forbidden(self.name, endpoint)

    def _log_in(self, expired: Headers | None) -> Headers:
        with self._logging_in:
            if self._headers is None or self._headers is expired:  # else another thread has just done it
                try:
                    self._headers = self._login.headers()
                except NoAnswer as error:
                    raise self._unanswered(error, writes=False) from None
                except Exception:
                    self._on_doubt()
                    raise
            return self._headers

    def _unanswered(self, error: NoAnswer, *, writes: bool) -> Exception:
        self._on_doubt()
        return faults.unanswered(self.name, self._login.entry.url, error, writes=writes)


def _turned_away(reply: Reply) -> bool:
    return reply.status in {401, 403} or 300 <= reply.status < 400


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Unavailable) and not isinstance(error, faults.NoSuchApi)
