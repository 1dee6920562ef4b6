"""The settings, as pydantic models. Secrets are named here and read from the environment."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from bot.model.zone import zone_named

MEMBERS = "members"
_POSTGRES = re.compile(r"[a-z+]+://([^@]*@)?(\[[^]@]*]|[^@/:?]*)(:\d+)?([/?][^@]*)?")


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
    if "@" in url:  # first, since urlsplit's errors quote the address
        raise ValueError("must not hold a user name or password; put the login under auth")
    parts = urlsplit(url)
    if parts.scheme not in {"http", "https"} or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with https:// or http://")
    if re.search(r"[\s?#]", url):
        raise ValueError("must be the address alone, with no space, ? or #")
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
    if "${" in url:
        raise ValueError("variables are not expanded here; leave the password out, and set PGPASSWORD")
    # A stray @ would make part of the password the host, which connection errors quote.
    if url.startswith("postgres") and not _POSTGRES.fullmatch(url):
        raise ValueError("must be postgresql://USER@HOST:PORT/NAME; give the password in PGPASSWORD")
    return url


def _person(name: str) -> str:
    if name != MEMBERS and not re.fullmatch("[UWS][A-Z0-9]+", name):
        raise ValueError(f'"{name}" is not a user id (U…), a user group id (S…) or "{MEMBERS}"')
    return name


def _name(name: str) -> str:
    """A name that can match nothing would switch off a rule or a `protect` unseen."""
    if not re.fullmatch(r"[\w.*?!\[\]-]+", name):
        raise ValueError(f'"{name}" is not a name or a glob; write several as ["a", "b_*"], in plain quotes')
    return name


def _variable(name: str) -> str:
    """Capitals only, so that a secret put here by mistake is not quoted as a missing variable."""
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, in capitals, such as AIRFLOW_PASSWORD")
    return name


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


ZoneName = Annotated[str, AfterValidator(_zone)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
SecureAddress = Annotated[WebAddress, AfterValidator(_https_or_loopback)]
Variable = Annotated[str, AfterValidator(_variable)]
Names = Annotated[tuple[Annotated[str, AfterValidator(_name)], ...], BeforeValidator(_listed)]
People = Annotated[tuple[Annotated[str, AfterValidator(_person)], ...], BeforeValidator(_listed)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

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
    timeout: float = Field(default=30, gt=0, allow_inf_nan=False)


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
    database: Annotated[str, AfterValidator(_database)] = Field(default="sqlite:///rerun-bot.db", repr=False)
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
