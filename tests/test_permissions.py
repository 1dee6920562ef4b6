"""Each kind of person tries each verb and each button, through Slack."""

import re
import time

import pytest

from bot.model.request import Verb
from bot.wording.parts import Action
from tests.support.bot import ASIDES

on_3 = pytest.mark.airflow(since="3.3")  # where a clear is one write, with its note

DAY = "2024-06-01"
REQUESTER, APPROVER = "UREQUESTER", "UAPPROVER"
# The rule's groups hold the last three, and that must not help them.
STRANGERS = ["UBYSTANDER", "UELSEWHERE", "UGUEST", "UOUTSIDER", "UOTHERBOT"]
EVERYBODY = [*STRANGERS, APPROVER, REQUESTER]
BOTH = {REQUESTER, APPROVER}
NO = re.compile(r"You may not|Only full members|Only an? (requester|approver)|Someone else must approve")

VERBS = {
    Verb.CLEAR: (f"{{dag}} {DAY} -f", {REQUESTER}),
    Verb.BACKFILL: ("backfill {dag} 2024-07-01", {REQUESTER}),
    Verb.MARK: (f"mark success {{dag}} {DAY} -f", {REQUESTER}),
    Verb.TRIGGER: ("trigger {dag}", {REQUESTER}),
    Verb.PAUSE: ("pause {dag}", {REQUESTER}),
    Verb.UNPAUSE: ("unpause {dag}", {REQUESTER}),
    Verb.FAILURES: ("{dag}", BOTH),
    Verb.STATUS: (f"status {{dag}} {DAY}", BOTH),
    Verb.LOGS: (f"logs {{dag}} {DAY} --task load", BOTH),
    Verb.SCHEDULE: (f"schedule {{dag}} {DAY}", BOTH),
    Verb.HISTORY: ("history {dag}", BOTH),
    Verb.FREEZE: ("freeze", {*BOTH, "UELSEWHERE"}),
    Verb.THAW: ("thaw", {APPROVER}),
    Verb.HELP: ("help", {*BOTH, "UELSEWHERE", "UBYSTANDER"}),
}


@pytest.fixture
def dag(airflow):
    dag = airflow.add_dag("load")
    dag.seed(f"{DAY}..2024-06-02", "failed")
    return dag


@pytest.fixture
def bot(airflow, proxy, slack, start_bot):
    barred = ["UGUEST", "UOUTSIDER", "UOTHERBOT"]
    slack.add_person("UELSEWHERE")
    slack.set_group("SONCALL", [REQUESTER, *barred])
    slack.set_group("SAPPROVERS", [APPROVER, *barred])
    ours = {"requesters": ["SONCALL"], "approvers": ["SAPPROVERS"], "self_approve_up_to": 0}
    theirs = {"requesters": ["UELSEWHERE"], "approvers": []}
    rules = [{"dags": f"{airflow.prefix}*"} | ours, {"dags": "another_team"} | theirs]
    return start_bot(airflow, rules=rules, entry={"url": proxy.url})


def public(slack):
    return [each for first in slack.messages() for each in (first, *slack.replies(first))]


def is_no(answer):
    return answer.only_for is not None and bool(NO.search(answer.text))


@on_3
def test_each_verb_is_open_to_exactly_those_whom_the_rule_names(bot, dag, proxy):
    assert set(VERBS) == set(Verb)

    let_in = {
        verb: {user for user in EVERYBODY if not is_no(bot.say(text.format(dag=dag), user))}
        for verb, (text, _) in VERBS.items()
    }

    assert let_in == {verb: allowed for verb, (_, allowed) in VERBS.items()}
    assert (proxy.writes, '"level": "error"' in bot.log) == ([], False)


@on_3
def test_each_button_is_open_to_exactly_those_whom_the_rule_names(airflow, bot, slack, dag, proxy):
    idle = airflow.add_dag(*(f"task_{number}" for number in range(40)), paused=True)  # its plans only wait
    idle.seed(f"{DAY}..2024-06-05", lambda date: {f"task_{n}": "failed" for n in range(date.day, 40)})
    dag.fail("load")
    days, pressed = iter(range(1, 6)), set()

    def is_let_in(message, button, user):
        [action] = {each.action_id for each in message.buttons if each.label == button}
        pressed.add(action.partition(":")[0])
        began = time.time()
        slack.click(message, button, user)

        def answer():
            seen = (*slack.ephemerals(user), *public(slack), slack.modal(user))
            new = [each for each in seen if each and each.posted_at >= began and each.metadata is None]
            new = [each for each in new if not each.text.startswith(ASIDES)]
            cards = [each for each in seen if each and each.posted_at >= began and "[Approve]" in each.text]
            is_gone = f"[{button}]" not in message.text
            return next(iter(new + cards), message if is_gone else None)

        return not is_no(slack.wait_until(answer))

    def try_all(button, allowed, message_of):
        message, writes = message_of(), len(proxy.writes)
        assert not [user for user in EVERYBODY if user not in allowed and is_let_in(message, button, user)]
        assert (f"[{button}]" in message.text, len(proxy.writes)) == (True, writes)
        for user in sorted(allowed):
            message = message if f"[{button}]" in message.text else message_of()
            assert is_let_in(message, button, user), (button, user)
        return message

    def running():
        return bot.approve(bot.ask(f"{idle} 2024-06-0{next(days)} --task task_39"))

    def held():
        card = running()
        bot.private("freeze")
        bot.private("thaw", APPROVER)
        slack.wait_until(lambda: "[Resume]" in card.text)
        return card

    try_all("Cancel", BOTH, lambda: bot.ask(f"{dag} {DAY} -f"))
    try_all("Full list", BOTH, lambda: bot.ask(f"{idle} 2024-06 -f"))
    try_all("Stop", BOTH, running)
    try_all("Resume", BOTH, held)
    assert proxy.writes == []
    outcome = bot.outcome(try_all("Approve", {APPROVER}, lambda: bot.ask(f"{dag} {DAY} -f")))
    slack.wait_for("From the logs", user=REQUESTER)
    try_all("Show log", BOTH, lambda: outcome)
    try_all("Retry remaining", {REQUESTER}, lambda: outcome)
    try_all("Mark success", {REQUESTER}, lambda: outcome)

    assert (dag.ran(), len(proxy.writes)) == ([(DAY, "load")], 1)
    assert pressed == set(Action) - {Action.PAGE}  # which is in a modal that only its reader sees


@on_3
def test_before_each_write_the_groups_are_asked_again_or_else_the_last_known_hold(bot, slack, dag, proxy):
    dag.seed("2024-06-03", "failed")
    dag.block("load")
    card = bot.approve(bot.ask(f"{dag} {DAY}..2024-06-03 -f --max-active 1"))

    def outlast_the_cache(is_stale):
        slack.wait_until(lambda: time.sleep(1) or is_stale(), timeout=60)

    dag.wait_until_started("load", DAY)
    slack.fail("users.info", times=None)
    outlast_the_cache(lambda: "could not ask Slack" in bot.private("help", APPROVER).text)
    dag.release("load", DAY)
    dag.wait_until_started("load", "2024-06-02")

    slack.clear_faults()
    slack.set_group("SAPPROVERS", [])
    outlast_the_cache(lambda: is_no(bot.private("thaw", APPROVER)))
    dag.release("load", "2024-06-02")

    assert "Its approvals no longer satisfy the DAG's rule." in bot.outcome(card).text
    assert (dag.ran(), len(proxy.writes)) == ([(DAY, "load"), ("2024-06-02", "load")], 2)


def test_no_secret_or_conf_value_reaches_the_log_or_a_channel(airflow, proxy, slack, postgres, start_bot):
    value = "c0nf-v4lue"
    dag = airflow.add_dag("load", schedule=None)
    dag.fail("load", message=f"no such client: {value}")
    bot = start_bot(airflow, entry={"url": proxy.url}, database=postgres)
    command = f'trigger {dag} --conf {{"client": "{value}"}}'

    proxy.answer(422, body={"detail": f"cannot take {value}"})
    assert "left alone" in bot.run(command).text
    proxy.answer(502, body={"detail": value}, after=True)
    assert "1 task failed" in bot.run(command).text
    assert value in slack.wait_for("From the logs", user=REQUESTER).text
    assert bot.stop() == 0

    assert [each.conf for each in dag.executions()] == [{"client": value}]
    logins = {each.headers["Authorization"].split()[1] for each in proxy.writes}
    secrets = {value, airflow.password, *logins, *slack.env.values(), re.search(r":(\w+)@", postgres)[1]}
    shown = str([(each.fallback, each.metadata, [v.blocks for v in each.versions]) for each in public(slack)])
    assert {each for each in secrets if each in bot.log or each in shown} == set()
