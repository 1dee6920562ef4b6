"""The config file: what it may hold, and how it is read."""
