"""--recursive: the DAGs that the named ones feed, and those of their runs that read the same period."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from bot.model import limits
from bot.model.dag import Link, Run, State
from bot.model.plan import Concern
from bot.model.request import Offer, Refusal
from bot.planning.assemble import RunKey
from bot.planning.calendar.dates import JIFFY
from bot.planning.chain import Period, Periods, has_length, period_of, upstream_first
from bot.planning.subject import Draft
from bot.policy import matches
from bot.work.airflows import Visit, refuse_too_many_dags
from bot.work.finding import Found, find
from bot.work.propose.ahead import Ahead
from bot.work.propose.drafts import as_fed, read_draft

_NEIGHBOURS = 3  # a run's interval can lie a period before or after its date


@dataclass
class Chain:
    drafts: list[Draft]  # upstream first
    links: Sequence[Link]
    inputs: dict[RunKey, list[RunKey]] = field(default_factory=dict)


def chained(drafts: Sequence[Draft], links: Sequence[Link]) -> Chain:
    """Which of these drafts' runs wait for which."""
    by_id = {draft.subject.dag.dag_id: draft for draft in drafts}
    chain = Chain([by_id[each] for each in upstream_first(by_id, links) if each in by_id], links)
    for source, target in {(link.source, link.target) for link in links}:
        if source in by_id and target in by_id:
            feeding = Periods(_periods(by_id[source]))
            for period in _periods(by_id[target]):
                inputs = chain.inputs.setdefault((target, period.date), [])
                inputs += ((source, each.date) for each in feeding.overlapping(period))
    return chain


def follow(visit: Visit, roots: Sequence[Draft]) -> Chain:
    drafts = {draft.subject.dag.dag_id: draft for draft in roots if draft.steps}
    if not drafts:
        return Chain(list(roots), ())
    changed = {dag_id: _periods(draft, only_planned=True) for dag_id, draft in drafts.items()}
    links, aheads = _discover(visit, list(drafts.values()))
    for dag_id in upstream_first(drafts, links):
        incoming = [link for link in links if link.target == dag_id and changed.get(link.source)]
        by_itself = {link.source for link in incoming if _starts_target(drafts[link.source], link)}
        for source in by_itself:
            text = "Leaves {} to Airflow, so that it is not started twice. The bot does not wait for it."
            drafts[source].say(Concern.LEFT_OUT, text, about=[dag_id])
        sources = [drafts[source] for source in sorted({link.source for link in incoming} - by_itself)]
        if sources and dag_id not in drafts:
            periods = [each for source in sources for each in changed[source.subject.dag.dag_id]]
            drafts[dag_id] = _fed(as_fed(visit, dag_id), aheads[dag_id], dag_id, sources, periods)
            changed[dag_id] = _periods(drafts[dag_id])
    used = [link for link in links if changed.get(link.source)]
    for draft in drafts.values():
        if used and not all(has_length(view.run) for view in draft.subject.views):
            text = "A run whose data interval has no length is taken to cover from its date to the next tick."
            draft.say(Concern.NOTE, text)
    if not used:
        roots[0].say(
            Concern.NOTE, "Found no DAG that this feeds. `feeds` on its rule in the bot's config names one."
        )
    return chained(
        [*drafts.values(), *(draft for draft in roots if draft.subject.dag.dag_id not in drafts)], used
    )


def _discover(visit: Visit, roots: Sequence[Draft]) -> tuple[list[Link], dict[str, Ahead]]:
    """The links, and what was read of each DAG that they lead to."""
    sensors, request = visit.airflow.sensor_links(), visit.request
    leaving = {draft.subject.dag.dag_id: list(draft.subject.links) for draft in roots}
    links, aheads, edge = [], {}, list(leaving)
    for source in edge:
        for link in (*leaving[source], *(each for each in sensors if each.source == source)):
            # A sensor on the DAG's own past is no cycle: it orders runs, not DAGs.
            if link.target == source or matches(link.target, request.exclude_dags):
                continue
            links.append(link)
            if link.target not in leaving:
                aheads[link.target] = ahead = _allowed(visit, link)
                leaving[link.target] = ahead.links(link.target)
                edge.append(link.target)
                refuse_too_many_dags(len(edge))
    return links, aheads


def _allowed(visit: Visit, link: Link) -> Ahead:
    ahead = Ahead(visit, [link.target])
    try:
        ahead.dag(link.target)
    except Refusal as refusal:
        without = replace(visit.request, exclude_dags=(*visit.request.exclude_dags, link.target))
        text = f"{link.source} feeds {link.target}. {refusal.message}"
        raise Refusal(text, Offer(f"Leave {link.target} out", without)) from None
    return ahead


def _starts_target(source: Draft, link: Link) -> bool:
    running = {task.task_id for task in source.tasks() if task.may_run}
    return link.starts_target and link.task_id in running


def _fed(visit: Visit, ahead: Ahead, dag_id: str, sources: Sequence[Draft], changed: list[Period]) -> Draft:
    found = find(visit, ahead.dag(dag_id), (), history=ahead.history(dag_id))
    runs = _covering(visit, found, changed)
    periods = [period_of(run, found.dag.schedule, found.zone) for run in runs]
    held = {}
    for source in sources:
        subject = source.subject
        of_source = Found(subject.dag, subject.zone, subject.recent)
        unsound = [
            period_of(run, subject.dag.schedule, subject.zone)
            for run in _covering(visit, of_source, periods)
            if run.state is not State.SUCCESS and run.date not in source.planned
        ]
        inputs = Periods(unsound)
        for period in periods:
            if bad := inputs.overlapping(period):
                held[period.date] = f"{subject.dag.dag_id} of {source.date(bad[0].date)}"
    draft = read_draft(visit, replace(found, runs=[run for run in runs if run.date not in held]), ahead)
    for date, what in held.items():
        text = (
            f"Left out {dag_id} of {{}}: one of its inputs, {what}, has not succeeded and "
            "is not in this plan."
        )
        draft.say(Concern.LEFT_OUT, text, about=[draft.date(date)])
    if not runs:
        draft.say(Concern.LEFT_OUT, f"{dag_id} has no run that covers these dates.")
    return draft


def _covering(visit: Visit, found: Found, periods: Sequence[Period]) -> list[Run]:
    """The DAG's runs that overlap any of these, oldest first."""
    if not periods:
        return []
    airflow, dag = visit.airflow, found.dag
    first, last = min(each.start for each in periods), max(each.end for each in periods)
    runs = [
        *airflow.runs_before(dag.dag_id, first - JIFFY, _NEIGHBOURS)[::-1],
        *airflow.runs(dag.dag_id, first, last, most=limits.RUNS),
        *airflow.runs_after(dag.dag_id, last + JIFFY, _NEIGHBOURS),
    ]
    wanted = Periods(periods)
    return [
        run for run in runs if run.is_dated and wanted.overlapping(period_of(run, dag.schedule, found.zone))
    ]


def _periods(draft: Draft, only_planned: bool = False) -> list[Period]:
    subject = draft.subject
    runs: Iterable[Run] = [
        *(view.run for view in subject.views),
        *(
            Run(
                subject.dag.dag_id,
                "",
                t.logical_date,
                interval_start=t.interval_start,
                interval_end=t.interval_end,
            )
            for t in subject.missing
        ),
    ]
    wanted = (run for run in runs if not only_planned or run.date in draft.planned)
    return [period_of(run, subject.dag.schedule, subject.zone) for run in wanted]
