"""The model cache and checkpoints."""
