"""Exports for other runtimes, and the check that they answer as the original does."""
