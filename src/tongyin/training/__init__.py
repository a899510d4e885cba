"""Each way to train, on one loop."""
