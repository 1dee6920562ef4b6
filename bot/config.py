"""The YAML file as pydantic models. Secrets are named here and read from the environment."""

import ipaddress
import os
import re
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
_POSTGRES = re.compile(r"[a-z+]+://([^@]*@)?(\[[^]@]*]|[^@/:?]*)(:\d+)?([/?][^@]*)?")
# In place of pydantic's words, which speak of Python's types.
_CAUSES = {
    "missing": "this key is required",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
    "string_pattern_mismatch": "must be a slash and up to 31 small letters, digits, - or _",
    "union_tag_not_found": "needs a type: password, token, google or mwaa",
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], "must hold `key: value` lines"),
}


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


class _Loader(yaml.SafeLoader):
    """Leaves each value as typed. YAML alone reads the DAG 2024_01 as 202401, and the zone +10:00 as 600."""


for _kind in ("bool", "float", "int", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def load_config(path: Path) -> Config:
    try:
        content = path.read_bytes()
        root, values = yaml.compose(content, _Loader), yaml.load(content, _Loader)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{path}, {_not_yaml(error, content)}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path} is not text that YAML can read. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{path} holds no settings. It needs at least `airflow:` and `rules:`.")
    _refuse_repeated_keys(path, root)
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise ConfigError("\n".join(_fault(path, root, each) for each in _causes(error))) from None


def _not_yaml(error: yaml.MarkedYAMLError, content: bytes) -> str:
    """The error's own text quotes the line, which may hold a password."""
    line, problem = error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or ""
    if "'\\t'" in problem:
        return f"line {line}: YAML allows no tab here. Use spaces."
    if unseen := re.search(rb"(?m)^[^#\n]*\xc2\xa0", content):  # pasted from a web page or a chat
        line = content.count(b"\n", 0, unseen.start()) + 1
        return f"line {line}: YAML reads a no-break space here as a letter. Retype its spaces."
    if re.search("alias|anchor|tag", f"{error.context} {problem}"):
        return f'line {line}: a value that starts with *, & or ! needs quotes, as in dags: "*".'
    begun = error.context_mark.line + 1 if error.context_mark else line
    where = f"line {line}" if begun == line else f"line {line}, in what begins on line {begun}"
    return f"{where}: not valid YAML: {problem}. Check the indentation, quotes and brackets."


def _refuse_repeated_keys(path: Path, node: yaml.Node) -> None:
    """YAML keeps the last of two equal keys, which would drop a rule or a `protect` unseen."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(path, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if key.value in seen:
                line = key.start_mark.line + 1
                raise ConfigError(f"{path}, line {line}: {_key(key.value)} is given twice. Keep one.")
            seen.add(key.value)
            _refuse_repeated_keys(path, value)


def _causes(error: ValidationError) -> list[Any]:
    """A list whose only item is wrong is also reported as too short."""
    return [each for each in error.errors() if each["type"] != "too_short" or not each["input"]]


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
    parts = [_key(part) for part in error["loc"]]
    if parts[:1] == ["airflow"] and parts[2:3] == ["auth"]:
        del parts[3:4]  # pydantic puts the login's type here
    cause = _CAUSES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        keys = {key for section in Section.__subclasses__() for key in section.model_fields}
        if parts[-1] in keys:
            cause = "this key does not belong here. Check its indentation."
        else:
            cause = f"unknown key.{did_you_mean(parts[-1], keys)}"
    place = ".".join(parts)
    return f"{path}, line {line + 1}: {place}: {cause}" if place else f"{path}: {cause}"


def _key(key: object) -> str:
    """With no space after its colon, a key takes in its value, which may be a secret."""
    return re.sub(r"([:=]).+", r"\1…", str(key))
