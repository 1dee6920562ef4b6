"""The demo: a real Airflow, the local Slack and the bot itself, run as anyone would run it."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent
from zoneinfo import ZoneInfo

import yaml

from bot.sandbox.airflow.demo import seed_demo
from bot.sandbox.airflow.ledger import executions
from bot.sandbox.airflow.local import LocalAirflow
from bot.sandbox.airflow.process import HOST, Process, SandboxError, free_port, wait_for
from bot.sandbox.airflow.server import ADMIN, BOT, PASSWORD_VARIABLE, AirflowServer
from bot.sandbox.airflow.stories import HEADLINE, RULES, STORIES
from bot.sandbox.slack import AirflowLink, LocalSlack, Story

COMMAND = f"/rerun {HEADLINE}"
SHOULD_RUN = [
    "2024-06-01 echo_hello",
    "2024-06-01 echo_world",
    "2024-06-01 get_logical_date",
    "2024-06-02 echo_world",
]

Say = Callable[[str], None]


def run_demo(version: str, say: Say, *, play: bool) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs deaf to it
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rerun-bot-demo-")))
        airflow = stack.enter_context(LocalAirflow(version, folder / "airflow", say))
        say("Adding the demo's DAGs and their history")
        seed_demo(airflow)
        stories = [
            Story(s.title, tuple(f"/rerun {text}" for text in s.commands), s.situation) for s in STORIES
        ]
        link = AirflowLink(airflow.url, ADMIN, airflow.passwords[ADMIN])
        slack = stack.enter_context(LocalSlack(stories=stories, airflow=link))
        say("Starting the bot")
        bot = _start_bot(folder, airflow, slack)
        stack.callback(bot.stop)
        wait_for("the bot to connect", lambda: _is_connected(bot, slack))
        if play:
            _play(airflow, slack, say)
            return
        say(f"\nOpen the chat at {slack.url} and type:\n\n    {COMMAND}\n")
        say(f"Airflow is at {link.url} ({link.username} / {link.password}). Ctrl-C stops everything.")
        try:
            while True:
                bot.check_alive()
                time.sleep(1)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second one would leave things half stopped
            say("\nStopping")


def _start_bot(folder: Path, airflow: AirflowServer, slack: LocalSlack) -> Process:
    config = {
        "database": f"sqlite:///{folder / 'rerun-bot.db'}",
        "listen": f"{HOST}:{free_port()}",
        "slack": {"api_url": slack.api_url},
        "airflow": {"demo": airflow.entry()},
        "rules": [{**rule, "requesters": ["SONCALL"], "approvers": ["SAPPROVERS"]} for rule in RULES],
    }
    file = folder / "rerun-bot.yaml"
    file.write_text(yaml.safe_dump(config, sort_keys=False))
    # The user's own tokens and proxies stay out.
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= slack.env | {PASSWORD_VARIABLE: airflow.passwords[BOT]}
    return Process(
        "The bot", [sys.executable, "-m", "bot", "serve", "--config", file], folder / "bot.log", env
    )


def _is_connected(bot: Process, slack: LocalSlack) -> bool:
    bot.check_alive()
    return slack.connections > 0


def _play(airflow: AirflowServer, slack: LocalSlack, say: Say) -> None:
    def speak(who: str, text: str) -> None:
        say(f"\n{who}\n{indent(text, '    ')}")

    def ran() -> list[str]:
        tokyo = ZoneInfo("Asia/Tokyo")
        bodies = executions(airflow, "backfill_test")
        return sorted(
            f"{e.logical_date and e.logical_date.astimezone(tokyo).date()} {e.name}" for e in bodies
        )

    try:
        speak("@requester types", COMMAND)
        card = slack.wait_for(
            lambda each: "Still reading" not in each.text, 120, after=slack.command(COMMAND)
        )
        speak("@rerun-bot", card.text)
        if ran():
            raise SandboxError(f"Tasks ran before anyone approved: {', '.join(ran())}.")
        speak("@requester presses", "Approve")
        slack.click(card, "approve")
        outcome = slack.wait_for("@requester", 300, thread=card)
    except (AssertionError, LookupError) as error:
        raise SandboxError(f"The conversation did not go as it should. {error}") from None
    speak("@rerun-bot, in the thread", outcome.text)
    speak("By their own record, these tasks ran in Airflow", "\n".join(ran()))
    if ran() != SHOULD_RUN or "All 4 tasks succeeded" not in outcome.text:
        raise SandboxError(f"Exactly these should have run and succeeded: {', '.join(SHOULD_RUN)}.")
    say("\nIt worked: each task on the card ran once, and no other.")
