"""The running bot: its parts wired together, their threads, their health and their orderly end."""

import gc
import os
import signal
from collections.abc import Callable
from threading import Event, Thread
from time import monotonic

import sqlalchemy as sa
import structlog

from bot.cli import metrics
from bot.cli.configured import airflows_of, now
from bot.cli.web import listen
from bot.config.settings import Config, ConfigError, secret
from bot.slack.api import SlackApi, SlackDown
from bot.slack.directory import Channels, People
from bot.slack.handlers import Handlers
from bot.slack.publisher import Publisher
from bot.slack.transport import Http, Socket
from bot.slack.updater import Updater
from bot.store.cases import Cases
from bot.store.database import Database
from bot.store.leadership import Leadership
from bot.work.advance.loop import Loop
from bot.work.desk import Desk

SILENT_SECONDS = 120  # beyond the time that a loop's calls to Airflow may take

log = structlog.get_logger()


class Service:
    def __init__(self, config: Config) -> None:
        self._config = config
        slack = config.slack
        api = SlackApi(slack.api_url, secret("SLACK_BOT_TOKEN"))
        key = secret("SLACK_APP_TOKEN" if slack.mode == "socket" else "SLACK_SIGNING_SECRET")
        os.environ.pop("SLACK_CLIENT_ID", None)  # with it, Bolt would switch to OAuth

        self._database = Database(config.database)
        if self._database.file and not self._database.file.parent.is_dir():
            raise ConfigError(
                f"The database's folder, {self._database.file.parent}, does not exist. Create it."
            )
        self._leadership = Leadership(self._database)
        self._database.migrate()
        cases = Cases(self._database, now)
        metrics.watch(cases, lambda: self._leadership.leads)

        airflows = airflows_of(config, metrics.time_call)
        desk = Desk(airflows, cases, self._wake)
        people, channels = People(api, airflows.policy.groups), Channels(api, slack.shared_channels)
        self._publisher = Publisher(api, channels, desk, slack.command)
        self._updater = Updater(self._publisher, desk, self._leadership)
        self._loops = {
            env: Loop(env, airflows, cases, self._leadership, people.as_now, self._updater.wake)
            for env in config.airflow
        }
        self._handlers = Handlers(
            api,
            people,
            channels,
            self._publisher,
            desk,
            slack.command,
            self._updater.wake,
            metrics.count_event,
        )
        self._slack = Socket(self._handlers, key) if slack.mode == "socket" else Http(self._handlers, key)
        self._threads: dict[str, Thread] = {}
        self._stopping = Event()

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        gc.freeze()  # otherwise each large plan makes the collector walk every imported module
        self._leadership.beat()
        stop_updater, stop_beat = Event(), Event()
        beat = self._start("the leadership beat", self._beat, stop_beat)
        updater = self._start("the card updater", self._updater.run, stop_updater)
        loops = [
            self._start(f"the loop of {env}", loop.run, self._stopping) for env, loop in self._loops.items()
        ]
        try:
            listen(self._config.listen, self._ailments, self._slack.web_app)
            self._connect()
            self._stopping.wait()
        finally:
            log.info("draining")
            self._stopping.set()
            self._wake()
            self._slack.close()
            self._handlers.close()
            # The lead is kept until the last write has been made and shown.
            for stop, threads in ((self._stopping, loops), (stop_updater, [updater]), (stop_beat, [beat])):
                stop.set()
                self._wake()
                for thread in threads:
                    thread.join()
            self._publisher.close()
            self._leadership.resign()
            log.info("stopped")

    def _on_signal(self, number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        self._stopping.set()

    def _connect(self) -> None:
        """Approved work goes on meanwhile."""
        while not self._stopping.is_set():
            try:
                self._slack.connect()
            except SlackDown as down:
                log.warning("waiting for Slack", cause=str(down))
                self._stopping.wait(down.wait or 2)
            else:
                log.info("serving", mode=self._config.slack.mode, listen=self._config.listen)
                return

    def _start(self, name: str, run: Callable[[Event], None], stop: Event) -> Thread:
        thread = self._threads[name] = Thread(target=run, args=[stop], name=name)
        thread.start()
        return thread

    def _beat(self, stop: Event) -> None:
        while not stop.wait(1):
            self._leadership.beat()

    def _wake(self) -> None:
        for loop in self._loops.values():
            loop.wake()
        self._updater.wake()

    def _ailments(self) -> list[str]:
        found = [f"{name} has died" for name, thread in self._threads.items() if not thread.is_alive()]
        for env, loop in self._loops.items():
            if monotonic() - loop.last_pass > SILENT_SECONDS + 4 * self._config.airflow[env].timeout:
                found.append(f"the loop of {env} is stuck")
        if monotonic() - self._updater.last_pass > SILENT_SECONDS:
            found.append("the card updater is stuck")
        if not self._slack.is_connected:
            found.append("Slack is not connected")
        try:
            with self._database.reading() as connection:
                connection.execute(sa.select(1))
        except sa.exc.SQLAlchemyError:
            found.append("the database does not answer")
        return ["the bot is stopping"] if self._stopping.is_set() else found
