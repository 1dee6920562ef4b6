"""Keeps one sandbox Airflow up for other processes: `python -m tests.support.serve VERSION HOME [PID]`.

It stops on Ctrl-C or SIGTERM, or when the process PID ends.
"""

import signal
import sys
from functools import partial
from pathlib import Path

import psutil

from bot.sandbox.airflow.local import LocalAirflow


def serve(version, home, owner=None):
    wait = psutil.Process(int(owner)).wait if owner else signal.pause
    say = partial(print, flush=True)
    with LocalAirflow(version, Path(home), say) as server:
        say(f"Airflow {server.version} is at {server.url}")
        wait()


if __name__ == "__main__":
    serve(*sys.argv[1:])
