"""Times the bot beside its peers, on real Airflows with PostgreSQL. See docs/speed.md."""

import argparse
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from bot.sandbox.airflow.server import AirflowServer
from tests.benchmark import goals, verbs
from tests.benchmark.bench import Bench
from tests.support.airflow import Airflow
from tests.support.servers import Servers

PARTS = {
    "preview": goals.previews,
    "burst": goals.burst,
    "start": goals.first_task,
    "outcome": goals.outcome,
    "green": goals.all_green,
    "verbs": verbs.every_verb,
}

parser = argparse.ArgumentParser(prog="run.py benchmark", description=__doc__)
parser.add_argument("--airflow", default="3.3,2.11", help="the versions to run on")
parser.add_argument("--parts", default=",".join(PARTS), help=f"from {','.join(PARTS)}")
arguments = parser.parse_args()

for version in arguments.airflow.split(","):
    with ExitStack() as stack:
        servers = Servers.new()
        stack.callback(shutil.rmtree, servers.folder)
        stack.callback(servers.stop)
        running = os.environ.get("RERUN_BOT_TEST_AIRFLOWS")
        airflow = Airflow(
            AirflowServer.running_in(Path(running, version)) if running else servers.get(version)
        )
        os.environ[airflow.password_env] = airflow.password
        bench = Bench(stack, Path(servers.folder), airflow)
        print(f"\n## Airflow {airflow.version}\n")
        print("| Measure | Bot | Against | Result | Goal |\n|---|---|---|---|---|")
        for part in arguments.parts.split(","):
            for row in PARTS[part](bench):
                print(f"| {' | '.join(row)} |", flush=True)
            airflow.remove_dags()
