"""A run's conf, checked as Airflow will check it. Its values are never quoted."""

import json
from typing import Any

from bot.model.dag import Dag
from bot.model.names import did_you_mean
from bot.model.plan import Concern
from bot.model.request import Refusal, Request
from bot.planning.subject import Draft


def conf_of(request: Request) -> dict[str, Any] | None:
    return json.loads(request.conf) if request.conf is not None else None


def check_conf(draft: Draft) -> None:
    dag, conf = draft.subject.dag, conf_of(draft.subject.request) or {}
    for name in dag.params:
        _check_param(dag, name, conf)
    for name in sorted(conf.keys() - dag.params.keys()) if dag.params else ():
        text = f'{dag.dag_id} has no param "{name}"; tasks see it only in the run\'s conf.'
        draft.say(Concern.NOTE, text + did_you_mean(name, dag.params))


def _check_param(dag: Dag, name: str, conf: dict[str, Any]) -> None:
    from jsonschema import FormatChecker, validators  # slow to import, and few plans need it

    schema = dag.params[name].schema
    # Which formats Airflow checks depends on its libraries, and it has accepted the default.
    formats = FormatChecker() if name in conf else None
    validator = validators.validator_for(schema)(schema, format_checker=formats)
    error = next(validator.iter_errors(conf.get(name, dag.params[name].default)), None)
    if error is not None:
        rule = f"{error.validator}: {json.dumps(error.validator_value)}"
        if name in conf:
            raise Refusal(f'{dag.dag_id} would reject the value of "{name}" in --conf ({rule}). Correct it.')
        raise Refusal(f'{dag.dag_id} needs a value for its param "{name}" ({rule}). Give one with --conf.')
