"""Fixtures and the helpers behind them."""
