"""The steps of a study. Each does only what the log still lacks."""
