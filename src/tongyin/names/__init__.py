"""Read a user's lists of names, and find those names in text by their sound."""
