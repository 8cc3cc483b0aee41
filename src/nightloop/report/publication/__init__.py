"""What a workspace could publish, and whether that is approved. Nothing here approves or sends."""
