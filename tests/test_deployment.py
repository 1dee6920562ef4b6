"""The files that install and deploy the bot, and the page that documents its settings."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.cli import main
from bot.config.file import load_config
from bot.config.settings import AirflowEntry, Section

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
COMPOSE = yaml.safe_load((ROOT / "config/compose.yaml").read_text())
KUBERNETES = {
    each["kind"]: each for each in yaml.safe_load_all((ROOT / "config/kubernetes.yaml").read_text())
}
POD = KUBERNETES["Deployment"]["spec"]["template"]["spec"]
IMAGE_COMMAND = json.loads(re.search("^CMD (.*)", DOCKERFILE, re.MULTILINE)[1])

# Stands for both pip and pytest, in a checkout that needs no network.
REPORTER = """
import os, signal, sys
print(__package__, *sys.argv[1:], flush=True)
if "wait" in sys.argv:
    signal.pause()
sys.exit(int(os.environ.get(f"{__package__}_exit", 0)))
"""


def settings(text, tmp_path):
    (tmp_path / "bot.yaml").write_text(text)
    return load_config(tmp_path / "bot.yaml")


def test_every_dependency_is_pinned_to_a_version_that_the_project_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                assert pins[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_manual_names_every_key():
    manual = (ROOT / "docs/configuration.md").read_text()
    keys = {key for section in Section.__subclasses__() for key in section.model_fields}
    assert {key for key in keys if not re.search(rf"`(\w+\.)?{key}`", manual)} == set()


def test_the_image_starts_a_real_command_as_a_user_other_than_root():
    assert IMAGE_COMMAND[1] in main.commands[IMAGE_COMMAND[0]].params[0].opts
    assert (
        int(re.search("^USER (.*)", DOCKERFILE, re.MULTILINE)[1]) == POD["securityContext"]["runAsUser"] > 0
    )


def test_compose_gives_the_bot_its_settings_its_database_and_its_secrets(tmp_path):
    config = settings(COMPOSE["configs"]["settings"]["content"], tmp_path)
    bot, postgres = COMPOSE["services"]["bot"], COMPOSE["services"]["postgres"]["environment"]
    assert bot["configs"][0]["target"] == IMAGE_COMMAND[-1]
    assert config.database == "postgresql://{0}@postgres/{0}".format(postgres["POSTGRES_USER"])
    assert bot["environment"]["PGPASSWORD"] == postgres["POSTGRES_PASSWORD"]
    needed = {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", config.airflow["prod"].auth.password_env}
    assert needed < set(bot["environment"])


def test_kubernetes_probes_the_port_that_the_bot_listens_on(tmp_path):
    ((name, text),) = KUBERNETES["ConfigMap"]["data"].items()
    config, (container,) = settings(text, tmp_path), POD["containers"]
    assert f"{container['volumeMounts'][0]['mountPath']}/{name}" == IMAGE_COMMAND[-1]
    assert config.database.startswith("postgresql://")
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    for probe in ("readinessProbe", "livenessProbe"):
        assert config.listen == f"0.0.0.0:{ports[container[probe]['httpGet']['port']]}"


def test_the_grace_period_outlasts_a_read_and_a_write_that_both_time_out():
    assert POD["terminationGracePeriodSeconds"] > 2 * AirflowEntry.model_fields["timeout"].default


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a checkout")
    for name in ("run.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    for name in ("pip", "pytest", "bot"):
        (folder / name).mkdir()
        (folder / name / "__init__.py").touch()
        (folder / name / "__main__.py").write_text(REPORTER)
    return folder


def run(checkout, *arguments, **env):
    command = [sys.executable, checkout / "run.py", *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def test_run_installs_once_for_each_set_of_pins_and_again_after_a_failure(checkout):
    assert run(checkout, "demo").returncode == 0
    with (checkout / "constraints.txt").open("a") as pins:
        pins.write("# changed\n")
    failed = run(checkout, "demo", pip_exit="1")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "The installation failed" in failed.stderr
    assert "--constraint constraints.txt --editable .[demo]" in run(checkout, "demo").stderr
    again = run(checkout, "demo", "--play")
    assert (again.stdout, again.stderr) == ("bot demo --play\n", "")


def test_run_passes_on_arguments_the_exit_code_and_signals(checkout):
    result = run(checkout, "test", "--airflow", "2.6,3.4", pytest_exit="5")
    assert (result.returncode, result.stdout) == (5, "pytest -n 4 --airflow 2.6,3.4\n")
    with subprocess.Popen(
        [sys.executable, checkout / "run.py", "test", "wait"], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.terminate()
        assert process.stdout.read() == b""  # it ends only when nothing that was started is left
    assert process.returncode == -signal.SIGTERM


def test_run_says_plainly_that_a_python_is_too_old():
    as_old = "import runpy, sys; sys.version_info = (3, 9); runpy.run_path(sys.argv[1], run_name='__main__')"
    result = subprocess.run([sys.executable, "-c", as_old, ROOT / "run.py"], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("rerun-bot needs Python 3.11 or later")
