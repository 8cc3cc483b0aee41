"""Running cells: the pool, the sandboxes, the image and the harness."""
