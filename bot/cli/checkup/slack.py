"""Slack: the tokens, their scopes, the people whom the rules name, and the largest card."""

from collections.abc import Callable, Iterator
from functools import partial

from slack_sdk.errors import SlackClientError

from bot.cli.checkup.findings import Finding, fault, ok
from bot.cli.checkup.largest_card import largest_card
from bot.config.settings import MEMBERS, Config, ConfigError, secret
from bot.model.names import some
from bot.model.request import Refusal
from bot.slack.api import SlackApi, SlackDown, SlackSaidNo
from bot.slack.directory import People
from bot.slack.manifest import SCOPES

_REINSTALL = "Update the app from `rerun-bot manifest`, then install it to the workspace again."
_SET = {
    "SLACK_BOT_TOKEN": "Set it to the bot token (xoxb-…) under the app's OAuth & Permissions.",
    "SLACK_APP_TOKEN": "Set it to an app-level token (xapp-…) with the scope connections:write.",
    "SLACK_SIGNING_SECRET": "Set it to the signing secret under the app's Basic Information.",
}


def check_slack(config: Config) -> Iterator[Finding]:
    is_socket = config.slack.mode == "socket"
    secrets: dict[str, str] = {}
    for variable in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN" if is_socket else "SLACK_SIGNING_SECRET"):
        try:
            secrets[variable] = secret(variable)
        except ConfigError:
            yield fault(f"The environment variable {variable} is not set.", _SET[variable])
    if "SLACK_BOT_TOKEN" not in secrets:
        return
    api = SlackApi(config.slack.api_url, secrets["SLACK_BOT_TOKEN"])
    try:
        try:
            scopes = _scopes(api)
        except SlackSaidNo as no:
            yield fault(f"Slack refuses SLACK_BOT_TOKEN ({no.error}).", _SET["SLACK_BOT_TOKEN"])
            return
        if missing := [scope for scope in SCOPES if scope not in scopes]:
            yield fault(f"The bot token lacks the scopes {some(missing, len(SCOPES))}.", _REINSTALL)
        else:
            yield ok("The bot token works, and has every scope.")
        if token := secrets.get("SLACK_APP_TOKEN"):
            # This only asks for an address. No socket is opened, so no command is taken from the running bot.
            ask = partial(api.call, "apps.connections.open", app_token=token)
            yield _tried(ask, "SLACK_APP_TOKEN", _SET["SLACK_APP_TOKEN"])
        if not {"users:read", "usergroups:read"}.intersection(missing):
            yield from _people(api, config)
        validate = partial(api.call, "blocks.validate", blocks=largest_card(config.slack.command))
        yield _tried(validate, "the largest card", "Such a plan gets a simpler card. Report this as a bug.")
    except SlackDown as down:
        yield fault(
            f"Slack does not answer at {config.slack.api_url} ({down}).",
            "Check the network, any proxy and slack.api_url, then try again.",
        )


def _scopes(api: SlackApi) -> list[str]:
    """Slack names them only in a header, which `call` does not hand on."""
    api.identify()
    try:
        headers = {name.lower(): value for name, value in api.client.auth_test().headers.items()}
    except (OSError, SlackClientError) as error:
        raise SlackDown(f"auth.test: {type(error).__name__}") from None
    return [scope.strip() for scope in headers.get("x-oauth-scopes", "").split(",")]


def _tried(call: Callable[[], object], what: str, mend: str) -> Finding:
    try:
        call()
    except SlackSaidNo as no:
        return fault(f"Slack refuses {what} ({no.error}).", mend)
    return ok(f"Slack accepts {what}.")


def _people(api: SlackApi, config: Config) -> Iterator[Finding]:
    named = {each for rule in config.rules for each in (*rule.requesters, *rule.approvers)} - {MEMBERS}
    people = People(api, ())
    check = (_group(api, each) if each.startswith("S") else _user(people, each) for each in sorted(named))
    faults = list(filter(None, check))
    yield from faults
    if named and not faults:
        yield ok("Slack knows each person and user group that the rules name.")


def _group(api: SlackApi, group: str) -> Finding | None:
    try:
        if api.call("usergroups.users.list", usergroup=group)["users"]:
            return None
    except SlackSaidNo as no:
        mend = "Give the id of a user group of this workspace in the rules."
        return fault(f"Slack does not list the user group {group} ({no.error}).", mend)
    return fault(f"The user group {group} is empty.", "Add people to it in Slack, or name another.")


def _user(people: People, user: str) -> Finding | None:
    try:
        if people.find(user).is_member:
            return None
    except Refusal:
        return fault(f"Slack did not say who {user} is.", "Try again in a minute.")
    return fault(
        f"{user} is unknown, a guest, a bot or from another organisation, and so may do nothing.",
        "Give the member id of a full member in the rules.",
    )
