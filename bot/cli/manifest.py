"""`rerun-bot manifest`."""

import json

import click


@click.command()
@click.option(
    "--command", default="/rerun", show_default=True, help="The slash command, as in the config file."
)
@click.option(
    "--url", help="Where Slack can reach the bot, for http mode. Without it the app uses Socket Mode."
)
def manifest(command: str, url: str | None) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    from pydantic import ValidationError

    from bot.config.settings import SlackSection
    from bot.slack.manifest import create_link
    from bot.slack.manifest import manifest as app_manifest

    try:
        SlackSection(command=command)
    except ValidationError:
        hint = "must be a slash and up to 31 small letters, digits, - or _, such as /rerun"
        raise click.BadParameter(hint, param_hint="--command") from None
    if url and not url.startswith("https://"):
        raise click.BadParameter("must start with https://, as Slack requires", param_hint="--url")
    app = app_manifest(command, url)
    click.echo(json.dumps(app, indent=2))
    click.echo(f"\nTo create the app from this manifest, open:\n{create_link(app)}", err=True)
