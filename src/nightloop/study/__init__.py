"""A written question taken to a write-up."""
