"""A verb is one row in each layer, and none may be forgotten."""

from bot.commands.verbs import GRAMMAR
from bot.model.plan import Kind
from bot.model.request import Verb
from bot.planning.drafting import PLANNERS
from bot.wording.heading import VERBS
from bot.work.advance.kinds import WAYS
from bot.work.inspect import QUESTIONS

ABOUT_THE_BOT = [Verb.HISTORY, Verb.FREEZE, Verb.THAW, Verb.HELP]


def test_each_verb_has_a_grammar_and_one_way_to_be_answered():
    assert set(GRAMMAR) == set(Verb)
    assert sorted([*PLANNERS, *QUESTIONS, *ABOUT_THE_BOT]) == sorted(Verb)


def test_each_plan_has_a_title_and_each_step_a_way_to_be_sent():
    assert set(VERBS) == set(PLANNERS)
    assert set(WAYS) == set(Kind)
