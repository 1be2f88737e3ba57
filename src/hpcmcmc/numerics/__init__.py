"""Numerical methods that know no astronomy."""
