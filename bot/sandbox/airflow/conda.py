"""Installs a conda-forge package into a folder: `conda.py PACKAGE_CACHE FOLDER SPEC`.

With an installed folder in place of SPEC, it installs the same packages again without the network.
It is a script so that Ctrl-C can end a download, and so that its event loop meets no other.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(packages: Path, folder: Path, source: str) -> None:
    records: list[rattler.RepoDataRecord]
    if Path(source).is_absolute():
        records = [rattler.PrefixRecord.from_path(each) for each in Path(source).glob("conda-meta/*.json")]
    else:
        records = await rattler.solve(
            ["conda-forge"],
            [source],
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(records, folder, cache_dir=packages, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]))
    os._exit(0)  # rattler's threads sometimes crash an interpreter that is shutting down
