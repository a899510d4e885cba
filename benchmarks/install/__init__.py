"""What installing costs."""
