"""The built-in engine: the three-phase gas-grain model, on several clouds at once."""
