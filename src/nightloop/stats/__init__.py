"""Gains, the racing rule and the sequential test. No I/O."""
