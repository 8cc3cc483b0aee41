"""Models whose servers nightloop starts and stops itself, on this machine or in a Slurm job."""
