"""Runs inside Airflow 2: asks `airflow tasks clear` what it would clear, for many command lines, and says no.

The first argument is a JSON file of argument lists. It is replaced by the lists of task instances.
"""

import contextlib
import io
import json
import re
import sys
from pathlib import Path

from airflow.cli import cli_parser

INSTANCE = re.compile(r"<TaskInstance: [^.]+\.(\S+) (\S+)(?: map_index=(\d+))? \[")


def asked_about(arguments):
    parsed, screen = cli_parser.get_parser().parse_args(["tasks", "clear", *arguments]), io.StringIO()
    sys.stdin = io.StringIO("n\n")
    with contextlib.redirect_stdout(screen):
        parsed.func(parsed)
    return [(run_id, task, int(index or -1)) for task, run_id, index in INSTANCE.findall(screen.getvalue())]


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(json.dumps([asked_about(arguments) for arguments in json.loads(file.read_text())]))
