"""Listeners, cards and the updater: the only code that knows Block Kit."""
