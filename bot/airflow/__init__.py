"""The only code that knows REST v1 and v2, what each version can do, and logins."""
