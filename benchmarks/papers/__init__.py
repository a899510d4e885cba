"""The experiments of PmBERT and MarkBERT."""
