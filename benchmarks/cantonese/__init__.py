"""The Cantonese corpus and recipe."""
