"""The files that go into an exported package. They use only the standard library."""
