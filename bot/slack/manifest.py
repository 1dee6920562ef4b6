"""The Slack app's manifest: what the bot asks a workspace for."""

import json
from typing import Any
from urllib.parse import quote

# Without chat:write.public, the bot can post only where somebody has invited it.
SCOPES = (
    "commands",
    "chat:write",
    "app_mentions:read",
    "users:read",
    "usergroups:read",
    "files:write",
    "channels:history",
    "groups:history",
    "channels:read",
    "groups:read",
)
SHORTCUT = "rerun_from_alert"


def manifest(command: str, public_url: str | None = None) -> dict[str, Any]:
    """The app for Socket Mode, or for HTTP if given the address at which Slack can reach the bot."""
    slash_command = {
        "command": command,
        "description": "Rerun or backfill Airflow tasks",
        "usage_hint": "DAG 2024-06-01..2024-06-02 --only-failed",
        # With escaping on, Slack would wrap a DAG named like a domain in a link.
        "should_escape": False,
    }
    events: dict[str, Any] = {"bot_events": ["app_mention"]}
    interactivity: dict[str, Any] = {"is_enabled": True}
    if public_url:
        endpoint = public_url.rstrip("/").removesuffix("/slack/events") + "/slack/events"
        slash_command["url"] = events["request_url"] = interactivity["request_url"] = endpoint
    return {
        "display_information": {
            "name": "rerun-bot",
            "description": "Reruns Airflow tasks after an exact preview and an approval.",
        },
        "features": {
            "bot_user": {"display_name": "rerun-bot", "always_online": True},
            "slash_commands": [slash_command],
            "shortcuts": [
                {
                    "name": "Rerun from this alert",
                    "type": "message",
                    "callback_id": SHORTCUT,
                    "description": "Plan a rerun of what this alert links to",
                }
            ],
        },
        "oauth_config": {"scopes": {"bot": list(SCOPES)}},
        "settings": {
            "event_subscriptions": events,
            "interactivity": interactivity,
            "socket_mode_enabled": not public_url,
            "org_deploy_enabled": False,
            # Rotation cannot be switched off again, and the bot has nowhere to keep a refreshed token.
            "token_rotation_enabled": False,
        },
    }


def create_link(manifest: dict[str, Any]) -> str:
    """A link that opens Slack's "create an app" page with the manifest filled in."""
    compact = json.dumps(manifest, separators=(",", ":"))
    return "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(compact, safe="")
