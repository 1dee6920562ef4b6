"""Slack's Web API, with each call sent once and its failures sorted into two kinds."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from time import monotonic
from typing import Any

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError

from bot.slack.blocks import Json

TIMEOUT = 10
# Slack says of these that the call may or may not have taken effect.
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"}


class SlackError(Exception):
    pass


class SlackDown(SlackError):
    """A later try may work. Unless Slack named a wait, this one may have taken effect."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait


class SlackSaidNo(SlackError):
    def __init__(self, method: str, error: str) -> None:
        super().__init__(f"{method}: {error}")
        self.error = error


@dataclass(frozen=True)
class Identity:
    user: str
    bot: str
    team: str
    enterprise: str | None


class SlackApi:
    def __init__(self, url: str, token: str) -> None:
        self._tls = ssl.create_default_context()
        # The SDK's default handler sends a call again when its reply is lost, and so posts twice.
        self.client = WebClient(token, base_url=f"{url}/", timeout=TIMEOUT, ssl=self._tls, retry_handlers=[])
        self._limited_until: dict[str, float] = {}
        self._me: Identity | None = None

    @property
    def me(self) -> Identity:
        return self._me or self.identify()

    def identify(self) -> Identity:
        found = self.call("auth.test")
        self._me = Identity(found["user_id"], found["bot_id"], found["team_id"], found.get("enterprise_id"))
        return self._me

    def call(self, method: str, **arguments: Any) -> Json:
        """Makes no call while an earlier Retry-After still holds."""
        limit = f"{method} {arguments['channel']}" if method == "chat.postMessage" else method
        if (wait := self._limited_until.get(limit, 0) - monotonic()) > 0:
            raise SlackDown(f"{method}: ratelimited", wait)
        try:
            with _sorted_failures(method):
                return dict(getattr(self.client, method.replace(".", "_"))(**arguments).data)
        except SlackDown as down:
            if down.wait:
                self._limited_until[limit] = monotonic() + down.wait
            raise

    def respond(self, url: str, body: Json) -> None:
        with _sorted_failures("response_url"):
            reply = WebhookClient(url, TIMEOUT, self._tls, retry_handlers=[]).send_dict(body)
        if reply.status_code != 200:
            raise _failure("response_url", reply.status_code, reply.headers, reply.body[:100])


@contextmanager
def _sorted_failures(method: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        reply = error.response
        raise _failure(method, reply.status_code, reply.headers, str(reply.get("error"))[:100]) from None
    except (OSError, HTTPException, SlackClientError) as error:
        raise SlackDown(f"{method}: {type(error).__name__}") from None


def _failure(method: str, status: int, headers: dict[str, Any], error: str) -> SlackError:
    if status == 429:
        wait = next((value for name, value in headers.items() if name.lower() == "retry-after"), 30)
        return SlackDown(f"{method}: ratelimited", float(wait))
    if status >= 500 or error in _PASSING:
        return SlackDown(f"{method}: {status} {error}")
    return SlackSaidNo(method, error)
