"""Publishing: a person approves exact bytes, and only then do they leave the workspace."""
