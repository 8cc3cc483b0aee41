"""The transports that reach a model through its maker's SDK. api.py has what they share."""
