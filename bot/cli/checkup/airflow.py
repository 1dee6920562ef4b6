"""One Airflow: its version, the bot's login and role, its DAGs' zones and the companion DAG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.airflow.errors import AirflowError, Denied
from bot.cli.checkup.findings import Finding, fault, note, ok
from bot.config.settings import ConfigError, Rule
from bot.model.dag import Dag
from bot.model.names import counted, some
from bot.model.request import Request, Verb
from bot.model.zone import offset_at, zone_named
from bot.planning.calendar import zones
from bot.planning.obstacles import COMPANION_HINT
from bot.together import for_each
from bot.work.advance.companion import COMPANION
from bot.work.airflows import Airflows, Visit
from bot.work.finding import RECENT

NAMES = 8


@dataclass(frozen=True)
class Inventory:
    dag_ids: Sequence[str]
    task_ids: Mapping[str, Sequence[str]]  # only of the DAGs whose rule protects tasks


def check_airflow(airflows: Airflows, env: str) -> tuple[list[Finding], Inventory | None]:
    """No inventory where its DAGs could not be read."""
    findings: list[Finding] = []
    try:
        visit = airflows.visit(None, Request(Verb.STATUS, env=env))
        airflow = visit.airflow
        findings.append(ok(f"Airflow {airflow.abilities.version} answers at {visit.entry.url}."))
        findings.append(_permissions(airflow.missing_permissions()))
        dag_ids = [each.dag_id for each in airflow.dags()]
        rules = {dag_id: rule for dag_id in dag_ids if (rule := visit.policy.rule_for(env, dag_id))}
        findings.append(ok(f"It shows {counted(len(dag_ids), 'DAG')}, and the rules cover {len(rules):,}."))
        findings += _zones(visit, rules)
        if not airflow.abilities.restarts_backfill_runs:
            findings.append(_companion(airflow.dag(COMPANION)))
        protecting = [dag_id for dag_id, rule in rules.items() if rule.protect]
        tasks = for_each(lambda dag_id: [task.task_id for task in airflow.tasks(dag_id)], protecting)
    except (AirflowError, ConfigError) as error:
        key = "auth" if isinstance(error, Denied | ConfigError) else "url"
        return [*findings, fault(str(error), f"The setting is airflow.{env}.{key} in the config.")], None
    return findings, Inventory(dag_ids, dict(zip(protecting, tasks, strict=True)))


def _permissions(missing: Sequence[str]) -> Finding:
    if missing:
        lacked = "; ".join(dict.fromkeys(missing))
        return fault(f"The bot's account lacks: {lacked}.", "Add these to its role in Airflow.")
    return ok("The login works, and has every permission that the bot needs.")


def _companion(dag: Dag | None) -> Finding:
    if dag is None:
        return note(
            f"Without the DAG {COMPANION}, runs made by a CLI backfill cannot be rerun.", COMPANION_HINT
        )
    if dag.is_stale:
        return fault(f"The file of {COMPANION} is gone or no longer imports.", COMPANION_HINT)
    if dag.is_paused:
        return fault(f"{COMPANION} is paused, so whatever needs it would wait.", "Unpause it in Airflow.")
    return ok(f"{COMPANION} is installed and unpaused.")


@dataclass(frozen=True)
class _Zoning:
    dag_id: str
    is_unclear: bool = False
    contradiction: str | None = None


def _zones(visit: Visit, rules: Mapping[str, Rule]) -> Iterator[Finding]:
    found = for_each(partial(_zoning, visit), rules.items())
    wrong = [f"{each.dag_id} ({each.contradiction})" for each in found if each.contradiction]
    unclear = [each.dag_id for each in found if each.is_unclear]
    if wrong:
        yield fault(
            f"A rule's timezone contradicts the schedule of {some(wrong, NAMES)}.",
            "Correct `timezone` on that rule, or give the DAG a rule of its own.",
        )
    if unclear:
        yield note(
            f"The bot may have to ask which zone is meant for {some(unclear, NAMES)}.",
            "Put `timezone: ZONE` on the rule of each.",
        )
    if found and not (wrong or unclear):
        yield ok("The zone of each of them is known.")


def _zoning(visit: Visit, ruled: tuple[str, Rule]) -> _Zoning:
    (dag_id, rule), airflow = ruled, visit.airflow
    dag = airflow.dag(dag_id)
    if dag is None:
        return _Zoning(dag_id)
    is_told = airflow.abilities.reports_dag_zone
    readings = zones.readings(visit.request, dag, None, visit.entry.timezone, is_told)
    ticks = [dag.next_tick.logical_date] if dag.next_tick else []
    if readings.cron is not None and not ticks:
        ticks = [run.date for run in airflow.runs_before(dag_id, None, RECENT) if run.run_type == "scheduled"]
        readings = readings.narrowed(ticks)
    moment = ticks[0] if ticks else visit.now
    if rule.timezone is None:
        return _Zoning(dag_id, zones.agreed(readings, lambda zone: offset_at(zone, moment), moment) is None)
    # As one more reading, the rule's zone is dropped only by a tick that another zone explains.
    if rule.timezone in replace(readings, names=(*readings.names, rule.timezone)).narrowed(ticks).names:
        return _Zoning(dag_id)
    offsets = (f"UTC{offset_at(zone_named(name), moment)}" for name in readings.names)
    real = some(offsets, joiner="or")
    return _Zoning(dag_id, contradiction=f"the rule says {rule.timezone}, its ticks say {real}")
