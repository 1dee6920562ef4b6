from datetime import timedelta
from functools import partial

from bot.model.case import Happening, PlanState
from bot.model.journal import Journal
from tests.store.world import race


def stale(store):
    return store.outbox.stale_cards(abandoned=store.now - timedelta(minutes=1))


def test_a_first_card_is_left_to_its_handler_until_that_is_overdue(store):
    case = store.propose()
    assert stale(store) == {}
    store.wait(minutes=2)
    assert stale(store) == {case.id: PlanState.PROPOSED}


def test_a_card_that_is_handed_over_is_due_at_once(store):
    case = store.propose()
    store.outbox.shown(case.id, case.version, "deleted")
    store.outbox.hand_over(case.id)
    assert (list(stale(store)), store.read(case).card) == ([case.id], None)


def test_a_change_made_while_a_card_was_being_drawn_is_still_drawn(store):
    drawn = store.propose()
    store.approve(drawn)
    store.outbox.shown(drawn.id, drawn.version, "card")
    assert stale(store) == {drawn.id: PlanState.APPROVED}
    store.outbox.shown(drawn.id, store.read(drawn).version, "card")
    assert (stale(store), store.read(drawn).card) == ({}, "card")


def test_of_several_messages_one_becomes_the_card(store):
    case, messages = store.propose(), [f"1.{n}" for n in range(5)]
    (card,) = set(race(*(partial(store.outbox.adopt, case.id, each) for each in messages)))
    assert card in messages
    assert store.read(case).card == card


def test_stalls_holds_and_outcomes_are_announced_in_order(store, steps):
    case = store.start()
    steps.note(case.id, 0, Journal(), wrote="Cleared.")
    steps.report(case.id, {}, stall="The pool is full.")
    store.decisions.hold(case.id, "Failures.")
    steps.finish(case.id)
    assert [(event.happening, event.detail) for event, _ in store.outbox.due_replies()] == [
        (Happening.STALLED, "The pool is full."),
        (Happening.HELD, "Failures."),
        (Happening.ENDED, ""),
    ]


def test_a_reply_is_due_until_it_is_known_to_be_posted(store, steps):
    steps.finish(store.start().id)
    ((event, was_tried),) = store.outbox.due_replies()
    assert not was_tried
    store.outbox.trying(event)
    assert store.outbox.due_replies() == [(event, True)]
    store.outbox.replied(event)
    assert store.outbox.due_replies() == []
