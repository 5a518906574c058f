"""How data of a frozen version reaches the current one, and gate 4, which proves it."""
