"""Gas-grain chemistry engines."""
