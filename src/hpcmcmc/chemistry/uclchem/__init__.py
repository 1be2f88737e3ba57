"""The user's own build of UCLCHEM, as a chemistry engine."""
