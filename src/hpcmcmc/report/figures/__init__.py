"""Figures. Each function returns a Matplotlib Figure, and may be called from any thread."""
