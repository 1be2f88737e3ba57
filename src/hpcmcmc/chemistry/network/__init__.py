"""Chemical networks in UCLCHEM's format: reading them, and checking that they make sense."""
