"""`rerun-bot doctor`."""

import sys
from typing import TYPE_CHECKING

import click

from bot.cli.configured import airflows_of, config_option

if TYPE_CHECKING:
    from bot.config.settings import Config


@click.command()
@config_option
def doctor(config: "Config") -> None:
    """Check the file, the database, each Airflow and Slack, and say how to mend each fault.

    Writes nothing. Exits 1 if there is a fault.
    """
    from bot.cli.checkup import checkup
    from bot.cli.checkup.findings import Level
    from bot.model.names import counted

    faults = 0
    for heading, findings in checkup(config, airflows_of(config)):
        click.echo(heading)
        for finding in findings:
            click.echo(f"  {finding.level:<5}  {finding.text}")
            if finding.mend:
                click.echo(f"         {finding.mend}")
            faults += finding.level is Level.FAULT
    click.echo(f"\n{counted(faults, 'fault')} to mend." if faults else "\nNo faults.")
    sys.exit(1 if faults else 0)
