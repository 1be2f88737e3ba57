"""The sources of the starter network, and the script that assembles them."""
