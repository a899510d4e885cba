"""The public data sets, and their quirks."""
