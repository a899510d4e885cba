"""Making errors, and mining them."""
