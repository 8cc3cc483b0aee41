"""Answering the review of a pull request: reading its comments, starting a revision, and sending that."""
