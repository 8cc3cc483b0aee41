"""A git repository and its benchmark commands, as a problem."""
