"""tongyin and its peers, side by side."""
