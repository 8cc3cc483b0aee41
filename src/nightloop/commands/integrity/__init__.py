"""Finding damage in a workspace, and repairing what can be repaired."""
