"""One run. Start at driver.py, which offers the run to each step in turn."""
