"""Observed tables and their likelihood."""
