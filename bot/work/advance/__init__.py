"""Advancing approved plans: check, send, recognise and watch each step. Recovery is the same code."""
