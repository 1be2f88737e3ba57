"""Whole jobs: sampling, checking, filling a cache."""
