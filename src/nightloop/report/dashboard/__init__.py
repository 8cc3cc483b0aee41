"""The workspace, live in a browser on this machine."""
