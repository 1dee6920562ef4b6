"""Whether the database answers, and is in a format that this bot knows."""

import os
from collections.abc import Iterator

from sqlalchemy.exc import DBAPIError

from bot.cli.checkup.findings import Finding, fault, ok
from bot.store.database import Database
from bot.store.survey import Format, format_of

_FORMATS = {
    Format.EMPTY: ok("It has no tables yet. The bot makes them when it starts."),
    Format.OLDER: ok("It is in an older format. The bot upgrades it when it starts."),
    Format.CURRENT: ok("It answers, and is in today's format."),
    Format.UNKNOWN: fault(
        "Its tables were made by a newer rerun-bot, or by another program.",
        "Upgrade the bot, or give it a database of its own under `database`.",
    ),
}


def check_database(url: str) -> Iterator[Finding]:
    database = Database(url)
    if (file := database.file) is not None:
        if not file.parent.is_dir():
            yield fault(f"Its folder, {file.parent}, does not exist.", "Create it, or change `database`.")
            return
        if not all(os.access(path, os.W_OK) for path in (file.parent, file) if path.exists()):
            yield fault(f"This user may not write {file}.", "Let the bot's user write it and its folder.")
    try:
        yield _FORMATS[format_of(database)]
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        yield fault(
            f"It cannot be read: {cause}.", "Check `database` in the config, and that the server is up."
        )
    finally:
        database.engine.dispose()
