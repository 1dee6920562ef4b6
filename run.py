"""Runs the demo or the tests from a fresh checkout, after installing what they need into .run/.

python3 run.py demo [--play] [--airflow 2.11]
python3 run.py test [--airflow 2.6,3.0,3.1,3.4] [other pytest arguments]
python3 run.py benchmark [--airflow 3.3] [--parts preview]
python3 run.py setup        only installs, with the tools for development
"""

# An old Python must get as far as the version check, so this file keeps to old syntax.
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".run"
PYTHON = str(VENV / "bin" / "python")

# For each command, the extra that it needs and what it gives to Python.
COMMANDS = {
    "demo": ("demo", ["-m", "bot", "demo"]),
    "test": ("dev", ["-m", "pytest", "-n", "4"]),  # more workers than cores: tests mostly wait for Airflow
    "benchmark": ("dev", ["-m", "tests.benchmark"]),
    "setup": ("dev", None),
}


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        version = sys.version.split()[0]
        sys.exit(f"rerun-bot needs Python 3.11 or later, and this is {version}. Run this with a newer one.")
    if arguments in (["-h"], ["--help"]):
        print(__doc__)
        return
    if not arguments or arguments[0] not in COMMANDS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    if os.name != "posix":
        sys.exit("The demo and the tests start Airflow, which does not run on Windows. Use WSL.")
    extra, command = COMMANDS[arguments[0]]
    os.chdir(ROOT)
    try:
        install(extra)
    except KeyboardInterrupt:
        sys.exit(130)
    if command:
        # In place of this process, so that signals and the exit code need no passing on.
        os.execv(PYTHON, [PYTHON, *command, *arguments[1:]])


def install(extra):
    import fcntl

    inputs = [(ROOT / name).read_text("utf-8") for name in ("pyproject.toml", "constraints.txt")]
    digest = hashlib.sha256(ascii([inputs, str(ROOT), sys.version]).encode()).hexdigest()[:16]
    made, installed = VENV / f"made-{digest}", VENV / f"installed-{extra}"
    with Path(__file__).resolve().open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the demo and the tests may be started together
        if not made.exists():
            advice = "On Debian and Ubuntu, install the package python3-venv."
            step([sys.executable, "-m", "venv", "--clear", str(VENV)], f"Cannot create {VENV}. {advice}")
            made.touch()
        if not installed.exists():
            print(f"Installing rerun-bot into {VENV} (only the first time)", file=sys.stderr)
            pip = [PYTHON, "-m", "pip", "install", "-qq", "--disable-pip-version-check"]
            failure = "The installation failed, for the reason above. Mend that and run this again."
            step([*pip, "--constraint", "constraints.txt", "--editable", f".[{extra}]"], failure)
            installed.touch()


def step(command, failure):
    if subprocess.call(command, stdout=sys.stderr) != 0:
        sys.exit(failure)


if __name__ == "__main__":
    main(sys.argv[1:])
