"""One HTTP exchange through apache-airflow-client: no retry, no redirect, no decoding."""

import importlib
import importlib.util
import json
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from bot.config.settings import AirflowEntry

OnCall = Callable[[str, int, float], None]  # the HTTP method, the status (0 for no answer), seconds
Consume = Callable[[Iterator[bytes]], Any]

_CONNECT_SECONDS = 3.0
_CONNECTIONS = 32
_SDK = "airflow_client.client"
_importing = threading.Lock()


class NoAnswer(Exception):
    def __init__(self, cause: str, *, was_sent: bool) -> None:
        super().__init__(cause)
        self.cause = cause
        self.was_sent = was_sent


@dataclass(frozen=True)
class Reply:
    status: int
    location: str = field(repr=False)
    cookies: Mapping[str, str] = field(repr=False)
    content: Any = field(repr=False)  # bytes or, after a success, what `consume` made of them

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @cached_property
    def json(self) -> dict[str, Any] | None:
        try:
            value = json.loads(self.content)
        except ValueError:
            return None
        return value if isinstance(value, dict) else None


@cache
def _sdk() -> Any:
    """The SDK's `api_client` module, without the second that its package takes to import every model."""
    if _SDK in sys.modules:
        return importlib.import_module(f"{_SDK}.api_client")
    try:
        for package in (_SDK, f"{_SDK}.models"):
            spec = importlib.util.find_spec(package)
            assert spec is not None
            sys.modules[package] = importlib.util.module_from_spec(spec)  # its __init__ is never run
        return importlib.import_module(f"{_SDK}.api_client")
    finally:
        # Whoever imports the SDK later gets the whole of it.
        for name in [name for name in list(sys.modules) if name.startswith(_SDK)]:
            del sys.modules[name]


class Transport:
    def __init__(self, entry: AirflowEntry, on_call: OnCall | None) -> None:
        self._url = entry.url
        self._on_call = on_call
        self._timeout = (min(_CONNECT_SECONDS, entry.timeout), entry.timeout)
        with _importing:
            self._sdk = _sdk()
        settings = self._sdk.Configuration(host=entry.url, retries=False)  # False stops redirects too
        settings.connection_pool_maxsize = _CONNECTIONS
        self._api = self._sdk.ApiClient(settings)

    def send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        *,
        body: Mapping[str, Any] | None = None,
        form: Mapping[str, str] | None = None,
        consume: Consume = b"".join,
    ) -> Reply:
        from urllib3.exceptions import HTTPError  # loaded with the SDK, not when the bot starts

        headers = {"Accept": "application/json", "User-Agent": "rerun-bot", **headers}
        if body is not None or form:
            headers["Content-Type"] = "application/x-www-form-urlencoded" if form else "application/json"
        began, status = time.monotonic(), 0
        try:
            url = self._url + target
            with self._api.call_api(method, url, headers, body, form, self._timeout).response as response:
                read = consume if 200 <= response.status < 300 else b"".join
                content = read(response.stream(1 << 16))
            status = response.status
        except (HTTPError, self._sdk.ApiException) as error:
            raise self._no_answer(error) from None
        finally:
            if self._on_call:
                self._on_call(method, status, time.monotonic() - began)
        pairs = (cookie.partition(";")[0].partition("=") for cookie in response.headers.getlist("Set-Cookie"))
        cookies = {name.strip(): value for name, _, value in pairs}
        return Reply(status, response.headers.get("Location", ""), cookies, content)

    def _no_answer(self, error: BaseException) -> NoAnswer:
        from urllib3 import exceptions

        if isinstance(error, self._sdk.ApiException):  # how the SDK wraps urllib3's TLS errors
            reason = error.__context__.args[0] if error.__context__ else None
            if isinstance(reason, ssl.SSLCertVerificationError):
                return NoAnswer("its TLS certificate is not trusted", was_sent=False)
            return NoAnswer("the TLS connection failed", was_sent=True)
        for kind, cause, was_sent in (
            (exceptions.NameResolutionError, "its host name is unknown", False),
            (exceptions.ConnectTimeoutError, "no connection could be made", False),
            (exceptions.ProxyError, "the proxy could not be reached", False),
            (exceptions.ReadTimeoutError, f"it gave no answer in {self._timeout[1]:g} s", True),
        ):
            if isinstance(error, kind):
                return NoAnswer(cause, was_sent=was_sent)
        return NoAnswer("the connection was lost", was_sent=True)
