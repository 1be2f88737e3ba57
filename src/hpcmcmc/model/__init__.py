"""Parameters to predictions to the log posterior."""
