"""What to try next: population, prompts, replies, memory and the tuner."""
