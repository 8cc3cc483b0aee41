"""Running cells on the workers, and verifying what comes back."""
