"""Many runs under one deadline and one budget."""
