"""The user's lists of names."""
