"""Correct whole files: only their prose changes, and a page lets a person review each edit."""
