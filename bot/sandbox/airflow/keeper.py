"""Runs one command, and ends it and all its descendants when standard input closes or SIGTERM arrives.

The owner holds the other end of that pipe, so nothing outlives the owner, however it dies. A process
group would not do: Airflow moves its parsers and tasks into groups of their own.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading

import psutil

GRACE_SECONDS = 3


def keep(user: str, command: list[str]) -> int:
    me = psutil.Process()
    account = {"user": user, "extra_groups": []} if user else {}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, **account)  # type: ignore[call-overload]
        threading.Thread(target=_wait_for_owner, daemon=True).start()
        return int(child.wait())
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        family = me.children(recursive=True)
        _send(signal.SIGTERM, family)
        _, alive = psutil.wait_procs(family, timeout=GRACE_SECONDS)
        _send(signal.SIGKILL, alive + me.children(recursive=True))


def _wait_for_owner() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _send(number: int, processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1], sys.argv[2:]))
