"""The corrector on real errors."""
