"""Markov chains on the unit cube."""
