"""Reading the YAML file. Each fault names its line, and none quotes a value that may be a secret."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from bot.config.settings import Config, ConfigError, Section
from bot.model.names import did_you_mean

# In place of pydantic's words, which speak of Python's types.
_CAUSES = {
    "missing": "this key is required",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
    "string_pattern_mismatch": "must be a slash and up to 31 small letters, digits, - or _",
    "union_tag_not_found": "needs a type: password, token, google or mwaa",
    **dict.fromkeys(["dict_type", "model_type", "model_attributes_type"], "must hold `key: value` lines"),
}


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
