"""What a pasted link, or the alert above a mention, adds to the typed text."""

from dataclasses import replace

from bot.commands.verbs import GRAMMAR
from bot.model.request import Refusal, Request, Verb


def with_link(request: Request, link: Request, dated: bool) -> Request:
    """A link stands for the DAG, and for as much of its run, task and try as the verb can use."""
    verb = request.verb
    request = replace(request, dag=link.dag, link_base=link.link_base)
    if link.when and GRAMMAR[verb].when and verb is not Verb.TRIGGER:
        if dated:
            raise Refusal(f"The link already names a run. Send it alone, or type {link.dag} and the dates.")
        request = replace(request, when=link.when)
    if link.tasks and "tasks" in GRAMMAR[verb].fields:
        if request.tasks or request.task_regex:
            remark = f"The link's task, {link.tasks[0]}, gives way to the tasks that were typed."
            return replace(request, remarks=(*request.remarks, remark))
        request = replace(request, tasks=link.tasks)
    if verb is Verb.LOGS and not request.try_number:
        return replace(request, try_number=link.try_number)
    return request


def with_alert(request: Request, about: Request, dated: bool) -> Request:
    """The alert counts only while the text chooses no DAGs of its own."""
    many_dags = request.tags or request.owners or request.exclude_dags or request.dag_regex
    if (
        not GRAMMAR[request.verb].dag
        or many_dags
        or request.link_base
        or request.dag not in (None, about.dag)
    ):
        return request
    request = replace(request, dag=about.dag, env=request.env or about.env, link_base=about.link_base)
    if not dated and GRAMMAR[request.verb].when and request.verb not in (Verb.TRIGGER, Verb.SCHEDULE):
        request = replace(request, when=about.when)
    if request.tasks or request.task_regex:
        return request
    by_state = request.only_failed or request.only_running or request.states or request.from_failed
    needs_task = request.verb is Verb.LOGS or request.upstream or request.downstream
    if about.tasks and (needs_task or (request.verb is Verb.MARK and not by_state)):
        return replace(request, tasks=about.tasks)
    if request.verb is Verb.CLEAR and not dated and not by_state:
        return replace(request, only_failed=True)
    return request
