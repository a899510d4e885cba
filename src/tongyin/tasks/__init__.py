"""A module for each task: its examples, labels, decoding and metric."""
