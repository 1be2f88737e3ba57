"""Statistics of chains."""
