"""From the --config option to the Airflows that it names."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.config.settings import Config
    from bot.work.airflows import Airflows


def _load(_context: click.Context, _option: click.Parameter, path: Path) -> "Config":
    from bot.config.file import load_config
    from bot.config.settings import ConfigError

    try:
        return load_config(path)
    except ConfigError as error:
        raise click.ClickException(str(error)) from None


config_option = click.option(
    "--config", required=True, type=Path, metavar="FILE", callback=_load, help="The bot's YAML file."
)


def now() -> datetime:
    return datetime.now(UTC)


def airflows_of(
    config: "Config", on_call: Callable[[str, str, int, float], None] | None = None
) -> "Airflows":
    """`on_call` gets the Airflow's name, then the method, status and seconds of each call."""
    from bot.airflow.server import Server
    from bot.policy import Policy
    from bot.work.airflows import Airflows

    servers = {
        env: Server(env, entry, on_call and partial(on_call, env)) for env, entry in config.airflow.items()
    }
    return Airflows(servers, Policy(config.rules), now)
