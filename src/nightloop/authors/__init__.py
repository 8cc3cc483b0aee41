"""What makes candidates: a model, the tuner, or files. contract.py says what each must do."""
