from pathlib import Path

import pytest

from bot.config.file import load_config
from bot.config.settings import ConfigError, secret

EXAMPLE = Path(__file__).parents[1] / "config" / "rerun-bot.yaml"
SMALL = """\
airflow:
  prod:
    url: https://airflow.example.com
    auth: {type: password, username: bot, password_env: AIRFLOW_PASSWORD}
rules:
  - dags: "*"
    requesters: [members]
"""
URL, LOGIN = "https://airflow.example.com", "password_env: AIRFLOW_PASSWORD"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "bot.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


@pytest.fixture
def fault(load, tmp_path):
    def fault(content):
        with pytest.raises(ConfigError) as caught:
            load(content)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return fault


def test_the_example_says_what_its_comments_promise():
    finance, ingest, rest = load_config(EXAMPLE).rules
    assert (finance.approvals, finance.self_approve_up_to, finance.protect) == (2, 0, ("send_*",))
    assert ingest.feeds == ("marts",)
    assert (rest.dags, rest.approvals, rest.self_approve_up_to) == (("*",), 1, 100)


def test_by_default_nothing_is_open_to_the_network_or_to_anyone(load):
    config = load(SMALL.replace("    requesters: [members]\n", ""))
    assert (config.listen, config.slack.mode, config.slack.shared_channels) == (
        "127.0.0.1:3000",
        "socket",
        (),
    )
    assert config.rules[0].requesters == config.rules[0].approvers == ()


SAVED = {
    "byte-order mark": SMALL.encode("utf-8-sig"),
    "UTF-16": SMALL.encode("utf-16"),
    "UTF-16, big end first": f"\ufeff{SMALL}".encode("utf-16-be"),
    "CRLF": SMALL.replace("\n", "\r\n"),
    "no last newline": SMALL.rstrip(),
    "document marks": f"---\n{SMALL}...\n",
    "empty section": f"slack:\n  # mode: http\n{SMALL}",
    "empty key": f"{SMALL}    protect:\n",
    "one name for a list": SMALL.replace("[members]", "members"),
    "a slash after the address": SMALL.replace(URL, f"{URL}/"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_loads_the_same_however_it_was_saved(load, how):
    assert load(SAVED[how]) == load(SMALL)


@pytest.mark.parametrize("name", ["2024_01", "010", "1.10", "on", "no", "2024-13-45"])
def test_a_name_that_looks_like_a_number_or_a_date_is_kept_as_typed(load, name):
    assert load(SMALL.replace('"*"', name)).rules[0].dags == (name,)


@pytest.mark.parametrize("zone", ["+10:00", "-05:00", "Asia/Tokyo"])
def test_a_zone_needs_no_quotes(load, zone):
    assert load(f"{SMALL}    timezone: {zone}\n").rules[0].timezone == zone


def test_rules_may_share_settings_through_an_anchor(load):
    text = SMALL.replace('- dags: "*"', "- &open\n    dags: a") + "  - {<<: *open, dags: b}\n"
    assert [(rule.dags, rule.requesters) for rule in load(text).rules] == [
        (("a",), ("members",)),
        (("b",), ("members",)),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"{SMALL}    protcet: [a]\n", "line 8: rules.0.protcet: unknown key. Did you mean protect?"),
        (f"{SMALL}slack:\n  mdoe: http\n", "line 9: slack.mdoe: unknown key. Did you mean mode?"),
        (f"{SMALL}protect: [a]\n", "line 8: protect: this key does not belong here"),
        (SMALL.replace("username", "user"), "line 4: airflow.prod.auth.user: unknown key"),
        (SMALL.replace(f"    url: {URL}\n", ""), "line 2: airflow.prod.url: this key is required"),
        (SMALL.replace("type: password, ", ""), "line 4: airflow.prod.auth: needs a type"),
        (f"{SMALL}    requesters: [U1]\n", "line 8: requesters is given twice"),
        (f"{SMALL}rules: []\n", "line 8: rules is given twice"),
        (SMALL.replace("    url", "\turl"), "line 3: YAML allows no tab here"),
        (SMALL.replace("url: ", "url:\xa0"), "line 3: YAML reads a no-break space"),
        (SMALL.replace('"*"', "*"), "line 6: a value that starts with *"),
        (SMALL.replace('"*"', "*_daily"), "line 6: a value that starts with *"),
        (SMALL.replace('"*"', '"*'), "begins on line 6: not valid YAML"),
        (SMALL.replace('"*"', "“finance_*”"), 'line 6: rules.0.dags.0: "“finance_*”" is not a name'),
        (SMALL.replace('"*"', "[]"), "line 6: rules.0.dags: must not be empty"),
        (SMALL.replace("  - dags", "    dags"), "line 5: rules: must be a list"),
        (
            f"{SMALL}    protect: send_*, mail_*\n",
            'line 8: rules.0.protect.0: "send_*, mail_*" is not a name',
        ),
        (f"{SMALL}    approvers: U1, U2\n", 'line 8: rules.0.approvers.0: "U1, U2" is not a user id'),
        (SMALL.replace("members", '"@oncall"'), 'line 7: rules.0.requesters.0: "@oncall" is not a user id'),
        (f"{SMALL}    approvals: -1\n", "line 8: rules.0.approvals: Input should be greater"),
        (f"{SMALL}    approvals: many\n", "line 8: rules.0.approvals: Input should be a valid integer"),
        (f"{SMALL}    timezone: JST\n", 'line 8: rules.0.timezone: "JST" is not a time zone'),
        (f"{SMALL}    env: prd\n", 'rule 1 has env "prd", but the Airflows are: prod'),
        (SMALL.replace("https://", ""), "line 3: airflow.prod.url: must be an address"),
        (SMALL.replace(URL, f"{URL}/home?tags=a"), "line 3: airflow.prod.url: must be the address alone"),
        (f"{SMALL}slack: {{api_url: 'http://example.com'}}\n", "line 8: slack.api_url: must be https"),
        (f"{SMALL}slack: {{command: rerun}}\n", "line 8: slack.command: must be a slash"),
        (f"{SMALL}listen: 3000\n", "line 8: listen: must be HOST:PORT"),
        (f"{SMALL}database: mysql://db/bot\n", "line 8: database: must start with"),
        (f"{SMALL}database: 'sqlite:///:memory:'\n", "line 8: database: must name a file"),
        (f"{SMALL}database: postgresql://bot:${{PW}}@db/bot\n", "line 8: database: variables are not"),
        ("airflow:\nrules:\n", "line 1: airflow: this key is required"),
        ("# nothing yet\n", "holds no settings"),
        (f"# café\n{SMALL}".encode("cp1252"), "Save it as UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_fault_names_its_place_and_cause(fault, content, expected):
    message = fault(content)
    assert message.startswith("bot.yaml")
    assert expected in message


def test_each_fault_is_listed_once(fault):
    message = fault(SMALL.replace('"*"', "a b") + "listen: nowhere\n")
    assert sorted(line.split(": ")[1] for line in message.splitlines()) == ["listen", "rules.0.dags.0"]


@pytest.mark.parametrize(
    "content",
    [
        f"{SMALL}database: mysql://bot:hunter2@db/bot\n",
        f"{SMALL}database: postgresql://bot:a@hunter2@db/bot\n",
        f"{SMALL}database: postgresql://bot:hunter2/bot\n",
        f'{SMALL}database: "postgresql://bot:hunter2@db/bot\n',
        f"{SMALL}databse: postgresql://bot:hunter2@db/bot\n",
        f"{SMALL}slack: hunter2\n",
        SMALL.replace("https://", "https://bot:hunter2@"),
        SMALL.replace("https://", "https://bot:[hunter2]@"),
        SMALL.replace(LOGIN, "password: hunter2"),
        SMALL.replace(LOGIN, "password:hunter2"),
        SMALL.replace(LOGIN, "password: *hunter2"),
        SMALL.replace(LOGIN, "password: !hunter2 "),
        SMALL.replace(LOGIN, "password_env: hunter2"),
    ],
    ids=lambda content: next(line.strip() for line in content.splitlines() if "hunter2" in line),
)
def test_no_message_quotes_a_secret(fault, content):
    assert "hunter2" not in fault(content)


def test_a_printed_config_hides_the_database_password(load):
    config = load(f"{SMALL}database: postgresql://bot:hunter2@[::1]:5432/bot?sslmode=require\n")
    assert "hunter2" in config.database
    assert "hunter2" not in repr(config)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot read .*absent\.yaml: No such file"):
        load_config(tmp_path / "absent.yaml")


def test_a_secret_loses_the_newline_of_the_file_that_it_came_from(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "abc\r\n")
    assert secret("SOME_TOKEN") == "abc"


def test_a_blank_secret_is_a_missing_one(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", " ")
    with pytest.raises(ConfigError, match="SOME_TOKEN is not set"):
        secret("SOME_TOKEN")
