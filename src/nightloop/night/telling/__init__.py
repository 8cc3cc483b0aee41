"""Telling the user what a night will do, is doing or has done."""
