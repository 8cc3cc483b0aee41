"""The code of an imported task's cell. It runs in the sandbox, and imports nothing else of nightloop."""
