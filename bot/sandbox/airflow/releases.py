"""The Airflow releases that the sandbox can run, and their installation."""

from dataclasses import dataclass
from pathlib import Path

import uv

from bot.sandbox.airflow.cache import Progress, cached, install_from_conda_forge
from bot.sandbox.airflow.process import SandboxError, run

# Every release below supports it. It comes from conda-forge, so the user's own Python may be any.
PYTHON = "python 3.11.*"


@dataclass(frozen=True)
class Release:
    version: str
    packages_as_of: str  # Airflow leaves its dependencies open, and later ones break it


RELEASES = {
    "2.6": Release("2.6.2", "2023-06-18"),
    "2.11": Release("2.11.2", "2026-03-20"),
    "3.0": Release("3.0.6", "2025-09-05"),
    "3.1": Release("3.1.8", "2026-03-20"),
    "3.3": Release("3.3.2", "2026-09-20"),
    "3.4": Release("3.4.1", "2026-12-14"),
}
DEFAULT_VERSION = "3.3"


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def release_named(name: str) -> Release:
    if name not in RELEASES:
        raise SandboxError(f'The sandbox has no Airflow "{name}". Choose from {", ".join(RELEASES)}.')
    return RELEASES[name]


def install(release: Release, progress: Progress) -> Path:
    """Returns the folder of that release's programs."""

    def build(folder: Path) -> None:
        progress(f"Installing Airflow {release.version} into {folder} (only the first time)")
        install_from_conda_forge(PYTHON, folder)
        options = ["--python", str(folder / "bin/python"), "--exclude-newer", release.packages_as_of]
        packages = [f"apache-airflow=={release.version}", "psycopg2-binary", "asyncpg"]
        run(
            f"Installing Airflow {release.version}", [uv.find_uv_bin(), "pip", "install", *options, *packages]
        )

    return cached(f"airflow-{release.version}", build) / "bin"
