"""Noise sweeps, comparisons and the report."""
