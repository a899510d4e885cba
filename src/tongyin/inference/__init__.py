"""Saved models and the predictor."""
