"""Loading a model folder, and predicting."""
