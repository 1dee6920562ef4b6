"""Lists that are complete, however a version pages and filters them."""
