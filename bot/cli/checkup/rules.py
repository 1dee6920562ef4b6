"""Rules that do not do what they seem to."""

from collections.abc import Iterator, Mapping

from bot.cli.checkup.airflow import Inventory
from bot.cli.checkup.findings import Finding, Level, fault, note, ok
from bot.config.settings import Config, Rule
from bot.model.names import counted, did_you_mean, some
from bot.policy import Policy, matches


def check_rules(config: Config, inventories: Mapping[str, Inventory]) -> list[Finding]:
    if not config.rules:
        return [fault("There are no rules, so every DAG is off limits.", "Add one under `rules`.")]
    findings: list[Finding] = []
    for number, rule in enumerate(config.rules, 1):
        name = f"Rule {number} ({some(rule.dags)})"
        findings += _approvers(name, rule)
        envs = [env for env in config.airflow if rule.env in {None, env}]
        if inventories.keys() >= set(envs):
            findings += _names(name, rule, config, {env: inventories[env] for env in envs})
    if unread := [env for env in config.airflow if env not in inventories]:
        text = f"The rules for {some(unread)} were not compared with its DAGs."
        findings.append(note(text, "Run this again once that Airflow can be read."))
    if not any(each.level is Level.FAULT for each in findings):
        findings.insert(0, ok(f"The file loads, with {counted(len(config.rules), 'rule')}."))
    return findings


def _approvers(name: str, rule: Rule) -> Iterator[Finding]:
    """A rule without requesters only lets people read, or bars everyone."""
    approvers = set(rule.approvers)
    if not rule.requesters or any(each[0] not in "UW" for each in approvers):
        return
    if len(approvers) < rule.approvals:
        named = counted(len(approvers), "approver") if approvers else "no approver"
        yield fault(
            f"{name} needs {counted(rule.approvals, 'approval')}, but names {named}.",
            "Add people or a user group to its `approvers`, or lower its `approvals`.",
        )
    elif len(approvers) == rule.approvals > 0 and approvers >= set(rule.requesters):
        yield fault(
            f"{name} has too few approvers, since nobody counts towards their own plan.",
            "Add someone to its `approvers`, or lower its `approvals`.",
        )


def _names(name: str, rule: Rule, config: Config, inventories: Mapping[str, Inventory]) -> Iterator[Finding]:
    policy = Policy(config.rules)
    every = [(env, dag_id) for env, inventory in inventories.items() for dag_id in inventory.dag_ids]
    dag_ids = {dag_id for _, dag_id in every}
    for glob in rule.dags:
        deciding = [policy.rule_for(env, dag_id) for env, dag_id in every if matches(dag_id, [glob])]
        if not deciding:
            hint = did_you_mean(glob.strip("*"), dag_ids)
            yield fault(f'{name}: "{glob}" matches no DAG.{hint}', "Correct it, or remove it.")
        elif not any(each is rule for each in deciding):
            earlier = some(
                str(number)
                for number, each in enumerate(config.rules, 1)
                if each in deciding and each is not rule
            )
            text = f'{name} never decides for "{glob}": each such DAG falls under rule {earlier} first.'
            # A last catch-all is there for the DAGs of the future.
            if glob == "*" and not any("*" in each.dags for each in deciding if each):
                yield note(text, "It will cover DAGs that are added later.")
            else:
                yield fault(text, "Move it up: the first rule that matches decides.")
    own = [(env, dag_id) for env, dag_id in every if policy.rule_for(env, dag_id) is rule]
    task_ids = {task for env, dag_id in own for task in inventories[env].task_ids.get(dag_id, ())}
    for glob in rule.protect if own else ():
        if not any(matches(task, [glob]) for task in task_ids):
            yield fault(
                f'{name} protects "{glob}", which matches no task.{did_you_mean(glob.strip("*"), task_ids)}',
                "Correct it. A task in a group is named group.task.",
            )
    for target in rule.feeds:
        if target not in dag_ids:
            text = f'{name} feeds "{target}", which is no DAG.{did_you_mean(target, dag_ids)}'
            yield fault(text, "Give the exact id of a DAG on the same Airflow.")
        elif not any(policy.rule_for(env, target) for env in inventories):
            yield fault(f"{name} feeds {target}, which no rule matches.", f"Add a rule for {target}.")
