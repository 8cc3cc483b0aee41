"""`loop mcp`, which lends the lab to a coding client and leaves the verdict to the next run."""
