"""The steps that ask authors for candidates, and see each question through to its answer."""
