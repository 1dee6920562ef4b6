"""The checks of `rerun-bot doctor`. They only read."""

from collections.abc import Iterable, Iterator

from bot.cli.checkup.airflow import Inventory, check_airflow
from bot.cli.checkup.database import check_database
from bot.cli.checkup.findings import Finding
from bot.cli.checkup.rules import check_rules
from bot.cli.checkup.slack import check_slack
from bot.config.settings import Config
from bot.work.airflows import Airflows


def checkup(config: Config, airflows: Airflows) -> Iterator[tuple[str, Iterable[Finding]]]:
    """Findings under headings, each part as soon as it is known."""
    yield "Database", check_database(config.database)
    inventories: dict[str, Inventory] = {}
    for env in config.airflow:
        findings, inventory = check_airflow(airflows, env)
        if inventory is not None:
            inventories[env] = inventory
        yield f"Airflow {env}", findings
    yield "Rules", check_rules(config, inventories)
    yield "Slack", check_slack(config)
