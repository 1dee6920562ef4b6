"""The use cases: propose, decide, advance and inspect."""
