"""A fresh local Slack for each test, which fails the test if it had to reject anything unexpected."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from slack_bolt import App
from slack_bolt.adapter.socket_mode.websocket_client import SocketModeHandler
from slack_sdk import WebClient

from bot.sandbox.slack import LocalSlack


class StrictSlack(LocalSlack):
    expected = frozenset()

    def expect_rejections(self, *errors):
        self.expected |= set(errors)

    def remove_scope(self, scope):
        super().remove_scope(scope)
        self.expect_rejections("missing_scope")


@contextmanager
def strict_slack(**options):
    with StrictSlack(**options) as slack:
        yield slack
    if unexpected := [each for each in slack.rejections if each.error not in slack.expected]:
        pytest.fail("Slack rejected:\n" + "\n".join(map(repr, unexpected)), pytrace=False)


@pytest.fixture
def slack():
    with strict_slack() as slack:
        yield slack


def web_client(slack, token=None):
    return WebClient(token or slack.bot_token, base_url=slack.api_url, retry_handlers=[])


def bolt_app(slack):
    """An app with no listeners, for tests of the local Slack itself."""
    return App(
        client=web_client(slack),
        signing_secret=slack.signing_secret,
        listener_executor=ThreadPoolExecutor(32),
    )


@contextmanager
def over_socket(slack, app):
    handler, others = SocketModeHandler(app, slack.app_token), slack.connections
    handler.connect()
    try:
        slack.wait_connected(others + 1)
        yield
    finally:
        handler.close()
