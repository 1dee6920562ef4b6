"""The YAML file as pydantic models. Secrets are named here and read from the environment."""

import ipaddress
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from bot.model.names import did_you_mean
from bot.model.zone import zone_named

MEMBERS = "members"


class ConfigError(Exception):
    """The file or the environment is wrong; the message names the place."""


def secret(variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    raise ConfigError(f"The environment variable {variable} is not set. Set it and start the bot again.")


def _zone(name: str) -> str:
    zone_named(name)
    return name


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in {"http", "https"} or not parts.hostname:
        raise ValueError("must be an address that starts with https:// or http://")
    if parts.username is not None:
        raise ValueError("must not hold a user name or password; put the login under auth")
    return url.rstrip("/")


def _https_or_loopback(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if parts.scheme != "https" and not is_loopback:
        raise ValueError("must be https, unless it is a loopback address")
    return url


def _host_and_port(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("must be HOST:PORT, such as 127.0.0.1:3000")
    return address


def _database(url: str) -> str:
    if not url.startswith(("sqlite:///", "postgresql://", "postgres://", "postgresql+psycopg://")):
        raise ValueError("must start with sqlite:/// or postgresql://")
    if url in {"sqlite:///", "sqlite:///:memory:"}:
        raise ValueError("must name a file, so that approved plans outlive a restart")
    return url


def _person(name: str) -> str:
    if name != MEMBERS and not (name[:1] in {"U", "W", "S"} and name == name.upper() and len(name) > 1):
        raise ValueError(f'"{name}" is not a user id (U…), a user group id (S…) or "{MEMBERS}"')
    return name


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


ZoneName = Annotated[str, AfterValidator(_zone)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
SecureAddress = Annotated[WebAddress, AfterValidator(_https_or_loopback)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
People = Annotated[tuple[Annotated[str, AfterValidator(_person)], ...], BeforeValidator(_listed)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: v for key, v in value.items() if v is not None or key not in cls.model_fields}
        return value


class PasswordLogin(Section):
    type: Literal["password"]
    username: str
    password_env: Variable


class TokenLogin(Section):
    type: Literal["token"]
    token_env: Variable


class GoogleLogin(Section):
    type: Literal["google"]
    credentials_file: Path | None = None  # default: Application Default Credentials


class MwaaLogin(Section):
    type: Literal["mwaa"]
    environment: str
    region: str | None = None
    endpoint_url: SecureAddress | None = None


class AirflowEntry(Section):
    url: WebAddress
    auth: PasswordLogin | TokenLogin | GoogleLogin | MwaaLogin = Field(discriminator="type")
    ui_url: WebAddress | None = None  # where people open it, if that is not `url`
    timezone: ZoneName | None = None
    max_active: int = Field(default=20, ge=1)
    timeout: float = Field(default=30, gt=0)


class SlackSection(Section):
    mode: Literal["socket", "http"] = "socket"
    command: str = Field(default="/rerun", pattern=r"^/[a-z0-9_-]{1,31}$")
    api_url: SecureAddress = "https://slack.com/api"
    shared_channels: Names = ()


class Rule(Section):
    dags: Names = Field(min_length=1)
    env: str | None = None
    requesters: People = ()
    approvers: People = ()
    approvals: int = Field(default=1, ge=0)
    self_approve_up_to: int = Field(default=100, ge=0)
    protect: Names = ()
    feeds: Names = ()
    timezone: ZoneName | None = None


class Config(Section):
    database: Annotated[str, AfterValidator(_database)] = "sqlite:///rerun-bot.db"
    listen: Annotated[str, AfterValidator(_host_and_port)] = "127.0.0.1:3000"
    slack: SlackSection = SlackSection()
    airflow: dict[str, AirflowEntry] = Field(min_length=1)
    rules: tuple[Rule, ...] = ()

    @model_validator(mode="after")
    def _rules_name_known_airflows(self) -> Self:
        for number, rule in enumerate(self.rules, 1):
            if rule.env is not None and rule.env not in self.airflow:
                known = ", ".join(self.airflow)
                raise ValueError(f'rule {number} has env "{rule.env}", but the Airflows are: {known}')
        return self


def load_config(path: Path) -> Config:
    try:
        content = path.read_bytes()
        root, values = yaml.compose(content, yaml.SafeLoader), yaml.safe_load(content)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a database password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path} is not text that YAML can read. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{path} holds no settings. It needs at least `airflow:` and `rules:`.")
    _refuse_repeated_keys(path, root)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise ConfigError("\n".join(_fault(path, root, each) for each in error.errors())) from None


def _refuse_repeated_keys(path: Path, node: yaml.Node) -> None:
    """YAML keeps the last of two equal keys, which would drop a rule or a `protect` unseen."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(path, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if key.value in seen:
                raise ConfigError(f"{path}, line {key.start_mark.line + 1}: {key.value} is given twice.")
            seen.add(key.value)
            _refuse_repeated_keys(path, value)


def _fault(path: Path, root: yaml.Node, error: Any) -> str:
    node, line = root, 0
    for part in error["loc"]:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == part:
                    node, line = value, key.start_mark.line
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        keys = {key for section in Section.__subclasses__() for key in section.model_fields}
        name = str(error["loc"][-1])
        cause = f"unknown key.{did_you_mean(name, keys - {name})}"
    place = ".".join(str(part) for part in error["loc"])
    return f"{path}, line {line + 1}: {place}: {cause}" if place else f"{path}: {cause}"
