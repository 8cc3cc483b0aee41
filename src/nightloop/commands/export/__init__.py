"""`loop export`: the champion as a package that pip installs without nightloop."""
