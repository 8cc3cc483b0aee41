"""The engine's side of the lab: requests, limits and experiments. steps/lab.py takes the turns."""
