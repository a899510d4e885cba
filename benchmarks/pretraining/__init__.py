"""Pretraining: how fast batches are prepared, and whether each objective learns."""
