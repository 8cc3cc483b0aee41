"""Searching the literature: the user's references, and the catalogues that the user has listed."""
