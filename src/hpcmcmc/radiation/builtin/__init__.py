"""The built-in engine: RADEX's escape-probability method (van der Tak et al. 2007)."""
