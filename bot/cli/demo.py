"""`rerun-bot demo`."""

import click


@click.command()
@click.option("--play", is_flag=True, help="Play the headline conversation in the terminal, then stop.")
@click.option(
    "--airflow", "version", default="3.3", show_default=True, help="The Airflow version, such as 2.11."
)
def demo(play: bool, version: str) -> None:
    """Start a real Airflow, a local Slack and the bot, all on this machine. Ctrl-C stops them."""
    try:
        from bot.sandbox.airflow.process import SandboxError
        from bot.sandbox.demo import run_demo
    except ModuleNotFoundError as missing:
        advice = "Install this package with its extra [demo], or in a clone type: python3 run.py demo"
        raise click.ClickException(f"The demo needs {missing.name}. {advice}") from None
    try:
        run_demo(version, click.echo, play=play)
    except SandboxError as error:
        raise click.ClickException(str(error)) from None
