"""Radiative transfer engines."""
