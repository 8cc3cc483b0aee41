"""Every setting, declared once. Flags and their help come from here."""
