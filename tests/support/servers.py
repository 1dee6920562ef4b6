"""One Airflow of each version for a whole test run, shared by its xdist workers."""

import contextlib
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
from filelock import FileLock

from bot.sandbox.airflow.process import SandboxError, wait_for
from bot.sandbox.airflow.server import DESCRIPTION_FILE, AirflowServer


@dataclass(frozen=True)
class Servers:
    folder: str
    owner: int  # the servers end with this process, even if it is killed

    @classmethod
    def new(cls):
        return cls(tempfile.mkdtemp(prefix="rerun-bot-tests-"), psutil.Process().pid)

    def get(self, version):
        """Starts it, unless an earlier call from any worker has."""
        home, log = Path(self.folder, version), Path(self.folder, f"{version}.log")
        with FileLock(f"{home}.lock"):
            if not log.exists():
                self._start(version, home, log)
        if not (home / DESCRIPTION_FILE).exists():
            raise SandboxError(f"Airflow {version} is not running:\n{log.read_text()}")
        return AirflowServer.running_in(home)

    def stop(self):
        processes = []
        for file in Path(self.folder).glob("*.pid"):
            with contextlib.suppress(psutil.NoSuchProcess):
                process = psutil.Process(int(file.read_text()))
                if str(file.with_suffix("")) in process.cmdline():  # the id may be another's by now
                    process.terminate()
                    processes.append(process)
        wait_for("the Airflows to stop", lambda: not any(map(is_alive, processes)))

    def _start(self, version, home, log):
        command = [sys.executable, "-m", "tests.support.serve", version, home, str(self.owner)]
        with log.open("w") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=Path(__file__).parents[2],
                start_new_session=True,
            )
        _started.append(process)
        Path(f"{home}.pid").write_text(str(process.pid))
        described = home / DESCRIPTION_FILE
        wait_for(f"Airflow {version}", lambda: described.exists() or process.poll() is not None, 1800)


_started = []  # a Popen that is dropped while its process lives raises a ResourceWarning


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
