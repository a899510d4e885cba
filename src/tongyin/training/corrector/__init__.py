"""Training a corrector."""
