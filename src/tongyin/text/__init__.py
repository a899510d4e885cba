"""Spans, scripts and words."""
