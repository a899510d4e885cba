"""Whole documents: what context across cues is worth, and what a large file costs."""
