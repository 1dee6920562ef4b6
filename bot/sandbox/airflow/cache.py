"""The folder where PostgreSQL and each Airflow are installed once."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from bot.sandbox.airflow.process import run

Progress = Callable[[str], object]


def silent(_: str) -> None:
    """The progress callback that shows nothing."""


def cache_folder() -> Path:
    return Path(os.environ.get("RERUN_BOT_CACHE") or platformdirs.user_cache_dir("rerun-bot")).resolve()


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """The cache's folder of that name, built first unless an earlier build reached its end."""
    folder = cache_folder() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    # An installed folder holds its own path, so it cannot be built elsewhere and renamed.
    finished = folder / ".finished"
    with filelock.FileLock(f"{folder}.lock"):
        if not finished.exists() or finished.read_text() != str(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.write_text(str(folder))
    return folder


def install_from_conda_forge(source: str | Path, folder: Path) -> None:
    """`source` is a package with its version, or an installed folder to repeat."""
    script = Path(__file__).with_name("conda.py")
    run(f"Installing {source}", [sys.executable, "-P", script, cache_folder() / "packages", folder, source])
