"""The ways to reach a model. contract.py says what each must do, and registry.py lists them."""
