"""Real servers for the tests.

`--airflow 3.3,2.11` names the Airflow versions to run on. Each starts once, when a test first needs it.
To skip that wait, keep them up with `python -m tests.support.serve 3.3 FOLDER/3.3`, and set
RERUN_BOT_TEST_AIRFLOWS=FOLDER.
"""

import os
import shutil
from dataclasses import astuple
from pathlib import Path

import pytest

from bot.sandbox.airflow.postgres import LocalPostgres
from bot.sandbox.airflow.releases import RELEASES, numbers
from bot.sandbox.airflow.server import AirflowServer
from tests.support.airflow import Airflow
from tests.support.proxy import Proxy
from tests.support.servers import Servers

pytest_plugins = ["tests.support.slack", "tests.support.bot", "tests.support.core"]

SERVERS = pytest.StashKey[Servers]()


def pytest_addoption(parser):
    parser.addoption("--airflow", default="3.3,2.11", help=f"versions to run on, from {','.join(RELEASES)}")


def pytest_configure(config):
    config.addinivalue_line("markers", "airflow(major, since, before): run only on those Airflow versions")
    if unknown := set(_versions(config)) - set(RELEASES):
        raise pytest.UsageError(
            f"--airflow: no version {', '.join(unknown)}. Choose from {','.join(RELEASES)}."
        )
    if hasattr(config, "workerinput"):
        config.stash[SERVERS] = Servers(*config.workerinput["servers"])
    else:
        servers = config.stash[SERVERS] = Servers.new()
        config.add_cleanup(lambda: shutil.rmtree(servers.folder))
        config.add_cleanup(servers.stop)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["servers"] = astuple(node.config.stash[SERVERS])


def pytest_generate_tests(metafunc):
    if "airflow" in metafunc.fixturenames:
        versions = _versions(metafunc.config)
        metafunc.parametrize(
            "airflow", versions, ids=[f"af{v}" for v in versions], indirect=True, scope="session"
        )


def pytest_collection_modifyitems(config, items):
    unfit = {item for item in items if not all(_fits(item, **m.kwargs) for m in item.iter_markers("airflow"))}
    config.hook.pytest_deselected(items=list(unfit))
    items[:] = [item for item in items if item not in unfit]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


@pytest.fixture(scope="session")
def airflow(request):
    if folder := os.environ.get("RERUN_BOT_TEST_AIRFLOWS"):
        server = AirflowServer.running_in(Path(folder, request.param))
    else:
        server = request.config.stash[SERVERS].get(request.param)
    airflow = Airflow(server)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(airflow.password_env, airflow.password)
        yield airflow
    airflow.remove_dags()


@pytest.fixture(autouse=True)
def _own_dags(request):
    """Each test has its own names, and its DAGs go with it. Those of wider fixtures stay."""
    if "airflow" in request.fixturenames:
        airflow = request.getfixturevalue("airflow")
        airflow.renew_prefix()
        earlier = len(airflow.dags)
        yield
        airflow.remove_dags(keep=earlier)
        airflow.renew_prefix()
    else:
        yield


@pytest.fixture
def proxy(airflow):
    """Give the bot `airflow.entry(url=proxy.url)`."""
    with Proxy(airflow.url) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def postgres_server():
    """Not Airflow's, and not shared with other workers, so a test may restart it."""
    with LocalPostgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    return postgres_server.create_database()


def _versions(config):
    return [version.strip() for version in config.getoption("--airflow").split(",")]


def _fits(item, major=None, since="0", before="99"):
    version = numbers(item.callspec.params["airflow"])
    return major in {None, version[0]} and numbers(since) <= version < numbers(before)


def _no_skip_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[-1]}"
    return report
