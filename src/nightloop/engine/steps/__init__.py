"""The steps of a run. Each looks at the state, and does what is due."""
