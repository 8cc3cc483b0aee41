"""The tools of the lab, one to a file. toolbox.py lists them, and contract.py says what each must do."""
