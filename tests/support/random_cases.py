"""Random DAGs, the runs that they could have left behind, and commands about them. A seed fixes all."""

import json
from dataclasses import dataclass, replace
from random import Random

from bot.model.dag import State
from bot.planning.scheduler.trigger_rules import verdict
from bot.sandbox.airflow.ledger import task_name
from bot.sandbox.airflow.releases import numbers
from tests.support.spec import DagSpec, task

DAY, MISSING_DAY = "2024-06-02", "2024-06-03"
ITEMS = 2
RULES = [
    "all_done",
    "all_failed",
    "all_skipped",
    "always",
    "none_failed",
    "none_failed_min_one_success",
    "none_skipped",
    "one_done",
    "one_failed",
    "one_success",
]
VERBS = ["clear"] * 6 + ["mark", "backfill", "mark", "backfill", "trigger"]


@dataclass(frozen=True)
class RandomCase:
    seed: int
    verb: str
    then: DagSpec  # as it was when the run took place
    now: DagSpec
    states: dict  # of that run
    commands: list  # without the DAG's id; several, since some select nothing or are refused

    @property
    def features(self):
        tasks, old = self.now.tasks.values(), self.then.tasks.keys()
        found = {
            "trigger rule": any("trigger_rule" in each.options for each in tasks),
            "group": any("." in each.name for each in tasks),
            "literal mapping": any(isinstance(self.now.mapping(each), int) for each in tasks),
            "XCom mapping": any(isinstance(self.now.mapping(each), str) for each in tasks),
            "mapped group": self.now.mapped_groups,
            "setup": any(each.setup for each in tasks),
            "branch": any(each.kind == "branch" for each in tasks),
            "added task": self.now.tasks.keys() - old,
            "removed task": old - self.now.tasks.keys(),
        }
        return [name for name in found if found[name]] + [f"was {state}" for state in {*self.states.values()}]

    def __str__(self):
        lines = [f"seed {self.seed}, mapped groups {self.now.mapped_groups}, states {self.states}"]
        for each in self.now.tasks.values():
            unusual = {
                key: value for key, value in vars(each).items() if value != vars(task("", items=ITEMS))[key]
            }
            lines.append(f"  {unusual}")
        return "\n".join(lines)


def random_case(seed, dag_id, version="3.3", verb=None):
    random, verb = Random(seed), verb or VERBS[seed % len(VERBS)]
    release = numbers(version)
    rules = RULES + ["all_done_min_one_success"] * (release >= [3, 1])
    if release < [2, 7]:  # its API fails on a DAG that has one of these
        rules = [rule for rule in rules if rule not in {"all_skipped", "always", "one_done"}]
    tasks, groups = _tasks(random, rules, release >= [2, 7])
    whole = DagSpec(
        dag_id, tuple(tasks), mapped_groups=groups, schedule=None if verb == "trigger" else "@daily"
    )
    then = _without_one(random, whole) if random.random() < 0.25 else whole
    now = _without_one(random, whole) if random.random() < 0.15 else whole
    states = random_states(random, then)
    commands = [_command(random, verb, now, states) for _ in range(8)]
    return RandomCase(seed, verb, then, now, states, commands)


def _tasks(random, rules, has_setups):
    names = list("abcdef"[: random.randint(3, 6)])
    grouped = []
    if random.random() < 0.45:
        first = random.randint(1, len(names) - 2)
        names[first : first + 2] = grouped = [f"g.{name}" for name in names[first : first + 2]]
    tasks = {}
    for place, name in enumerate(names):
        after = set(random.sample(names[:place], min(place, random.choice([0, 1, 1, 1, 2, 2, 3]))))
        after |= set(grouped[:1] if name in grouped[1:] else ())
        rule = {"trigger_rule": random.choice(rules)} if after and random.random() < 0.3 else {}
        tasks[name] = task(name, after=sorted(after), items=ITEMS, **rule)
    plain = [name for name in names if name not in grouped]
    groups = {}
    if grouped and random.random() < 0.6 and all(_rule(tasks[name]) != "always" for name in grouped):
        groups["g"] = plain.pop(0) if random.random() < 0.5 else ITEMS
    if len(plain) > 1 and random.random() < 0.4:
        source, mapped = sorted(random.sample(plain, 2))
        tasks[mapped].mapped = source if random.random() < 0.6 else ITEMS
        plain = [name for name in plain if name not in {source, mapped}]
    children = {name: [each for each in names if name in tasks[each].after] for name in plain}
    if (forks := [name for name in plain if children[name]]) and random.random() < 0.3:
        fork = random.choice(forks)
        tasks[fork].kind, tasks[fork].follow = "branch", [random.choice(children[fork])]
    # Airflow wants the usual trigger rule directly after a setup.
    starts = [name for name in names if _rule(tasks[name]) == "all_success"]
    if has_setups and starts and random.random() < 0.3:
        start = random.choice(starts)
        last = random.choice([start, *(name for name in names if start in tasks[name].after)])
        tasks[start].after.append("up")
        tasks["up"] = task("up", setup=True, items=ITEMS)
        if random.random() < 0.8:
            tasks["down"] = task("down", after=last, teardown="up", items=ITEMS)
    return tasks.values(), groups


def _rule(each):
    return each.options.get("trigger_rule", "all_success")


def _without_one(random, spec):
    tasks = spec.tasks.values()
    needed = {spec.mapping(each) for each in tasks} | {name for each in tasks for name in each.follow or ()}
    spare = [each.name for each in tasks if each.name not in needed and not each.setup and not each.teardown]
    gone = random.choice(spare) if spare else None
    parts = (
        replace(each, after=[n for n in each.after if n != gone]) for each in spec.parts if each.name != gone
    )
    return replace(spec, parts=tuple(parts))


def random_states(random, spec):
    """Bodies fail or skip themselves at random, and now and then the run was cut short."""
    ends = {}
    for name, each in spec.tasks.items():
        source, group = spec.mapping(each), spec.mapped_group(each)
        is_expanded = isinstance(source, int) or (source and ends[source][-1] == "success")
        ends[name] = {}
        for index in range(ITEMS) if is_expanded else [-1]:
            before = {
                state
                for parent in each.after
                for other, state in ends[parent].items()
                if other == index or not group or group != spec.mapped_group(spec.tasks[parent])
            }
            if None in before or random.random() < 0.07:
                state = None
            elif any(
                _passes_over(spec, parent, name) and ends[parent][-1] == "success" for parent in each.after
            ):
                state = "skipped"
            elif source and not is_expanded:
                state = "skipped" if ends[source][-1] == "skipped" else "upstream_failed"
            else:
                state = verdict("all_done" if each.teardown else _rule(each), set(map(State, before))).value
                if state == "success":
                    state = random.choices(["success", "failed", "skipped"], [62, 30, 8])[0]
            ends[name][index] = state
    return {task_name(name, index): state for name in ends for index, state in ends[name].items()}


def _passes_over(spec, parent, name):
    return spec.tasks[parent].kind == "branch" and name not in followed(spec, parent)


def followed(spec, branch):
    """A branch follows its choice, and its other children that come after that."""
    found = set(spec.tasks[branch].follow)
    for name, each in spec.tasks.items():
        if found.intersection(each.after):
            found.add(name)
    return sorted(name for name in found if branch in spec.tasks[name].after)


def record_choices(dag, states):
    """A branch that has run leaves its choice in an XCom, which the scheduler reads again."""
    for name, each in dag.spec.tasks.items():
        if each.kind == "branch" and states[name] == "success":
            value = json.dumps({"followed": followed(dag.spec, name)})
            if dag.server.is_at_least("3.4"):
                dag.server.sql(
                    """INSERT INTO xcom_v2 (id, task_instance_id, key, value, timestamp)
                       SELECT gen_random_uuid(), id, 'skipmixin_key', %s, now()
                       FROM task_instance WHERE dag_id = %s AND task_id = %s""",
                    [value, dag.id, name],
                )
                continue
            dag.server.sql(
                """INSERT INTO xcom (dag_run_id, task_id, map_index, key, dag_id, run_id, value, timestamp)
                   SELECT id, %s, -1, 'skipmixin_key', dag_id, run_id, %s, now()
                   FROM dag_run WHERE dag_id = %s""",
                [name, value.encode() if dag.server.major == 2 else value, dag.id],
            )


def _command(random, verb, spec, states):
    def sometimes(chance, *options):
        return [random.choice(options)] if random.random() < chance else []

    names = list(spec.tasks)
    some = random.sample(names, min(len(names), random.choice([1, 1, 2])))
    indexed = [name for name in states if "[" in name and name.partition("[")[0] in names]
    ways = [" ".join(f"--task {name}" for name in some)] * 2 + [f"-t '^({'|'.join(some)})$'"]
    ways += ["--task g"] * any("." in name for name in names)
    if indexed and verb != "backfill":
        ways += [f"--task {random.choice(indexed)}"] * 2
    tasks = sometimes(0.65, *ways)
    words = tasks + sometimes(0.15, *(f"--exclude {name}" for name in names))
    if verb == "trigger":
        return random.choice(["", MISSING_DAY])
    if verb == "backfill":
        words += sometimes(0.5 * bool(tasks), "-i") + sometimes(
            0.6, "--reset-dagruns", "--rerun-failed-tasks"
        )
        words += sometimes(0.12, "-m") + sometimes(0.15, "-B")
        return " ".join([random.choice([DAY, MISSING_DAY, f"{DAY}..{MISSING_DAY}"]), *words])
    words += sometimes(0.4 * bool(tasks), "-d") + sometimes(0.25 * bool(tasks), "-u")
    present = sorted({state or "none" for state in states.values()})
    chosen = ",".join(random.sample(present, min(len(present), random.choice([1, 2]))))
    filters = ["--only-failed", f"--state {chosen}", *["--from-failed"] * (verb == "clear")]
    return " ".join([DAY, *words, *sometimes(0.45 if tasks else 0.85, *filters)])
