"""Judging a plan that is under way: its pace, its writes and its end."""
