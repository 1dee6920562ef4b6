"""Child processes that never outlive their owner, and whose failures show the end of their log."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

HOST = "127.0.0.1"

Command = Sequence[str | Path]


class SandboxError(Exception):
    """The sandbox could not do its job; the message says why."""


class Process:
    def __init__(
        self,
        name: str,
        command: Command,
        log: Path,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> None:
        self.name, self.log = name, log
        with log.open("ab") as output:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("keeper.py"), user or "", *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=log.parent,
                env=env,
                start_new_session=True,  # Ctrl-C reaches the owner alone, which stops things in order
            )

    def check_alive(self) -> None:
        if self._keeper.poll() is not None:
            raise self._failure("stopped")

    def finish(self) -> None:
        try:
            if self._keeper.wait():
                raise self._failure("failed")
        finally:
            self.stop()

    def ask_to_stop(self) -> None:
        self._keeper.terminate()

    def stop(self) -> None:
        self.ask_to_stop()
        with self._keeper:  # closes the pipe and waits
            pass

    def _failure(self, what: str) -> SandboxError:
        end = "\n".join(self.log.read_text(errors="replace").splitlines()[-25:])
        return SandboxError(f"{self.name} {what}. Its output ended:\n{end}")


def run(name: str, command: Command, env: Mapping[str, str] | None = None, user: str | None = None) -> str:
    """Runs a command to its end and returns its output."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)  # it is the working directory, of another user too
        log = Path(folder, "output")
        log.touch(0o600)
        Process(name, command, log, env, user).finish()
        return log.read_text(errors="replace")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def wait_for(what: str, is_done: Callable[[], object], seconds: float = 180) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise SandboxError(f"Gave up after {seconds:g} s of waiting for {what}.")
        time.sleep(0.2)
