"""Work that is not a run: solve, verify, calibrate, doctor, check and the dry run."""
