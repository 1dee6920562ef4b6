import json
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from bot.slack.manifest import create_link, manifest

STORED = Path(__file__).parents[2] / "config" / "slack-manifest.yaml"


def test_the_stored_manifest_is_the_one_that_the_code_makes():
    assert yaml.safe_load(STORED.read_text()) == manifest("/rerun")


def test_socket_mode_needs_no_address():
    app = manifest("/redo")
    assert app["settings"]["socket_mode_enabled"]
    assert app["features"]["slash_commands"][0]["command"] == "/redo"
    assert "url" not in json.dumps(app)


@pytest.mark.parametrize("path", ["", "/", "/slack/events"])
def test_http_mode_sends_everything_to_one_endpoint(path):
    app = manifest("/rerun", f"https://bot.example.com{path}")
    settings = app["settings"]
    assert not settings["socket_mode_enabled"]
    assert {
        app["features"]["slash_commands"][0]["url"],
        settings["interactivity"]["request_url"],
        settings["event_subscriptions"]["request_url"],
    } == {"https://bot.example.com/slack/events"}


def test_the_bot_cannot_post_where_it_was_not_invited():
    assert "chat:write.public" not in manifest("/rerun")["oauth_config"]["scopes"]["bot"]


def test_the_link_carries_the_whole_manifest():
    app = manifest("/rerun", "https://bot.example.com/a&b")
    assert json.loads(parse_qs(urlsplit(create_link(app)).query)["manifest_json"][0]) == app
