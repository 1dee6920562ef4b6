"""Running a plan, and checking its card against the ledger."""

from tests.support.core import listed


def steps(case):
    return [each.state.value for each in case.progress]


def proved(core, dag, command):
    """Runs the plan, which must succeed and run just what its card lists. Gives the bodies that it ran."""
    case = command if hasattr(command, "plan") else core.ask(command)
    earlier = len(dag.executions())
    ended = core.run(case)
    assert set(steps(ended)) == {"succeeded"}, [(each.state, each.cause) for each in ended.progress]
    bodies = dag.executions()[earlier:]
    assert names(dag, bodies) == listed(case)
    return bodies


def names(dag, bodies):
    return sorted((dag.label(each.logical_date, each.run_id), each.name) for each in bodies)
