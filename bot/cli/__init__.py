"""The terminal commands, and the one place that wires things together.

Each command imports what it needs as it runs, so that `plan` never waits for Bolt or SQLAlchemy to load.
"""

import click

from bot.cli.audit import audit
from bot.cli.demo import demo
from bot.cli.doctor import doctor
from bot.cli.manifest import manifest
from bot.cli.plan import plan
from bot.cli.serve import serve


@click.group(
    commands=[audit, demo, doctor, manifest, plan, serve],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="airflow-rerun-bot", prog_name="rerun-bot")
def main() -> None:
    """Rerun and backfill Airflow tasks from Slack, with an exact preview and an approval."""
