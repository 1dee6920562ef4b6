"""Frozen values in the user's words. Imports nothing else of the bot."""
