"""Teaching a smaller model."""
