"""`rerun-bot serve`."""

from typing import TYPE_CHECKING

import click

from bot.cli.configured import config_option

if TYPE_CHECKING:
    from bot.config.settings import Config


@click.command()
@config_option
def serve(config: "Config") -> None:
    """Run the bot, until SIGTERM or Ctrl-C."""
    from sqlalchemy.exc import DBAPIError

    from bot.cli.logs import log_as_json
    from bot.cli.service import Service
    from bot.config.settings import ConfigError
    from bot.slack.api import SlackSaidNo
    from bot.store.leadership import AlreadyRunning

    log_as_json()
    try:
        Service(config).run()
    except (ConfigError, AlreadyRunning) as error:
        raise click.ClickException(str(error)) from None
    except SlackSaidNo as no:
        advice = "Check SLACK_BOT_TOKEN (xoxb-…) and, in Socket Mode, SLACK_APP_TOKEN (xapp-…)."
        raise click.ClickException(f"Slack refused the bot ({no}). {advice}") from None
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise click.ClickException(
            f"Cannot use the database: {cause}. Check `database` in the config."
        ) from None
