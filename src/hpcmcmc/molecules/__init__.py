"""Molecule names and LAMDA files."""
