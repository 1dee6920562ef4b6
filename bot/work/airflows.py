"""The configured Airflows, and which of them and of their DAGs a request means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlsplit

import re2

from bot.airflow.api import Airflow
from bot.airflow.server import Server
from bot.config.settings import AirflowEntry
from bot.model import limits
from bot.model.case import Person
from bot.model.dag import Dag
from bot.model.names import did_you_mean, nearest, some
from bot.model.request import Offer, Refusal, Request
from bot.policy import Policy, matches


@dataclass(frozen=True)
class Airflows:
    servers: Mapping[str, Server]  # the first is the default
    policy: Policy
    clock: Callable[[], datetime]

    def env_of(self, request: Request) -> str:
        """Calls nothing."""
        if request.env is not None and request.env not in self.servers:
            offers = (Offer(f"Use {env}", replace(request, env=env)) for env in list(self.servers)[:5])
            known = some(self.servers, 10)
            raise Refusal(f'This bot has no Airflow named "{request.env}". It has {known}.', *offers)
        if request.link_base is None:
            return request.env or next(iter(self.servers))
        linked = [env for env, server in self.servers.items() if _serves(server.entry, request.link_base)]
        if not linked or request.env not in {None, *linked}:
            plain = replace(request, link_base=None)
            owner = (
                f"is for {linked[0]}, not {request.env}"
                if linked
                else "is not for one of this bot's Airflows"
            )
            raise Refusal(
                f"That link, to {urlsplit(request.link_base).netloc}, {owner}. Say which Airflow you mean.",
                *(Offer(f"Use {env}", replace(plain, env=env)) for env in list(self.servers)[:5]),
            )
        return request.env or linked[0]

    def visit(self, person: Person | None, request: Request) -> "Visit":
        env = self.env_of(request)
        server = self.servers[env]
        named = replace(request, env=env if len(self.servers) > 1 else request.env, link_base=None)
        return Visit(env, server.entry, server.connect(), self.policy, person, named, self.clock())


@dataclass(frozen=True)
class Visit:
    """One person's request to one Airflow, at one moment."""

    env: str
    entry: AirflowEntry
    airflow: Airflow
    policy: Policy
    person: Person | None  # None at the terminal
    request: Request  # it names its Airflow, so that offers made from it stay there
    now: datetime

    @property
    def is_about_all_dags(self) -> bool:
        request = self.request
        return not (request.dag or request.tags or request.owners or request.exclude_dags)

    @property
    def pace(self) -> int:
        return min(self.request.max_active or self.entry.max_active, self.entry.max_active)

    def dag(self, dag_id: str, *, to_write: bool) -> Dag:
        if self.policy.rule_for(self.env, dag_id) is not None:
            self.policy.check(self.person, self.env, dag_id, to_write=to_write)
            if dag := self.airflow.dag(dag_id):
                return dag
        known = [each.dag_id for each in self.airflow.dags()]
        if dag_id in known:
            self.policy.check(self.person, self.env, dag_id, to_write=to_write)
        readable = [each for each in known if self.policy.may_read(self.person, self.env, each)]
        hint = did_you_mean(dag_id, readable) or " Check the name, or name another Airflow with --env."
        offers = (Offer(f"Use {name}", replace(self.request, dag=name)) for name in nearest(dag_id, readable))
        raise Refusal(f'{self.env} has no DAG named "{dag_id}".{hint}', *offers)

    def dag_ids(self) -> list[str]:
        """The DAGs that the request's name or pattern and its filters select, and this person may read."""
        request, pattern = self.request, self.request.dag
        is_filtered = request.tags or request.owners or request.exclude_dags
        if pattern is not None and request.names_one_dag and not is_filtered:
            return [pattern]
        every = self.airflow.dags()
        dags = [each for each in every if self.policy.may_read(self.person, self.env, each.dag_id)]
        ids = {each.dag_id for each in dags}
        for name in request.exclude_dags:
            if not any(matches(each.dag_id, [name]) for each in every):
                hint = did_you_mean(name, ids) or " Check the name, or leave it out."
                raise Refusal(f'--exclude-dag "{name}" matches no DAG.{hint}')
        if pattern is not None and request.dag_regex:
            search = re2.compile(pattern).search
            dags = [each for each in dags if search(each.dag_id)]
        elif pattern is not None:
            is_bold = pattern[0] == pattern[-1] == "*" and pattern[1:-1] in ids
            dags = [each for each in dags if matches(each.dag_id, [pattern[1:-1] if is_bold else pattern])]
        found = sorted(
            each.dag_id
            for each in dags
            if not (request.tags and set(request.tags).isdisjoint(each.tags))
            and not (request.owners and set(request.owners).isdisjoint(each.owners))
            and not matches(each.dag_id, request.exclude_dags)
        )
        if not found:
            hint = did_you_mean((pattern or "").strip("*"), ids) or " Check the name, tag or owner."
            raise Refusal(f"No DAG on {self.env} that you may read matches that.{hint}")
        return found


def refuse_too_many_dags(count: int) -> None:
    if count > limits.DAGS:
        raise Refusal(
            f"That is {count:,} DAGs, and a plan holds at most {limits.DAGS:,}. "
            "Narrow it with a glob, --tag, --owner or --exclude-dag."
        )


def _serves(entry: AirflowEntry, link: str) -> bool:
    def place(url: str) -> str:
        parts = urlsplit(url.lower())
        return parts.netloc.removesuffix(":443").removesuffix(":80") + parts.path.rstrip("/")

    return place(link) in {place(url) for url in (entry.url, entry.ui_url) if url}
