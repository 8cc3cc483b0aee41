"""The worker image: what goes in it, and building it from this machine's own files."""
