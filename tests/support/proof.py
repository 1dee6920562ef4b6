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


def final_states(dag):
    """Of the runs. A plan ends with its tasks, which can be before the scheduler has closed the run."""
    dag.wait_until_idle()
    return dag.run_states()


def names(dag, bodies):
    return sorted((dag.label(each.logical_date, each.run_id), each.name) for each in bodies)
