"""`rerun-bot audit`."""

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from bot.cli.configured import config_option, now

if TYPE_CHECKING:
    from bot.config.settings import Config


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give a day such as 2024-06-01, or a time such as 2024-06-01T09:00+09:00"
        ) from None


@click.command()
@config_option
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"]), default="csv", show_default=True)
@click.option(
    "--since",
    metavar="DATE",
    callback=_moment,
    help="Only from this day or time on. UTC, unless it has an offset.",
)
def audit(config: "Config", form: str, since: datetime | None) -> None:
    """Print the audit trail, oldest first: each request, approval, write, ending, freeze and thaw."""
    from sqlalchemy.exc import DBAPIError

    from bot.cli import export
    from bot.store.cases import Cases
    from bot.store.database import Database
    from bot.store.survey import Format, format_of

    database = Database(config.database)
    try:
        found = format_of(database)
        if found is Format.EMPTY:
            raise click.ClickException(
                "The bot has never used this database. Check `database` in the config."
            )
        if found is not Format.CURRENT:
            raise click.ClickException(
                "The database is in another version's format. Use the version of the bot that last ran on it."
            )
        write = export.as_csv if form == "csv" else export.as_jsonl
        write(export.rows(Cases(database, now), since), sys.stdout)
    except DBAPIError:
        raise click.ClickException("Cannot read the database. rerun-bot doctor says why.") from None
    finally:
        database.engine.dispose()
