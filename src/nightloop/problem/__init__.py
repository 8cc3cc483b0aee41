"""Loading a problem and its instances."""
